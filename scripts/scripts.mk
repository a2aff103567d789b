# SPDX-License-Identifier: GPL-2.0
# The scripts find the build folder in the environment.
export B

# IMAGES is one path, which may have spaces, or a list that the shell splits.
images = $(if $(shell test -e "$(IMAGES)" && echo one),"$(IMAGES)",$(IMAGES))

.PHONY: lint reformat test demo

lint:
	+@scripts/lint

reformat:
	@scripts/lint --fix

test:
	@scripts/deps test
	+@scripts/run-suites lint test-unit test-sim test-guest

demo:
	@scripts/deps demo
	+@$(MAKE) -s --no-print-directory tool
	+@scripts/demo $(images)
