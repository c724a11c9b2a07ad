# So that `make restore`, and every other target, works from this folder too.
all:
	@$(MAKE) --no-print-directory -C .. all

.DEFAULT:
	@$(MAKE) --no-print-directory -C .. $@
