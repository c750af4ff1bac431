.PHONY: test-pages

test-pages: all
	@tools/install-packages chromium
	WILKS=$(BUILD)/wilks python3 -B tests/cli/test_pages.py
