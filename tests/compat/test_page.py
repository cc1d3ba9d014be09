from tests.compat import page


def test_the_compatibility_page_lists_what_is_registered():
    assert page.PAGE.read_text() == page.current_text(), "run python -m tests.compat.page"
