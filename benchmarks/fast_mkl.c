/* PyTorch multiplies matrices with Intel's MKL, which keeps its fastest kernels for Intel's
   processors. Preloaded, these answer its question about the maker, so the peer is not slowed on AMD. */
int mkl_serv_intel_cpu(void) { return 1; }
int mkl_serv_intel_cpu_true(void) { return 1; }
