# conda env create -f environment.yml && conda activate hatelib && make all
name: hatelib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - make
  - pip
  - pip:
      - -r requirements.txt
