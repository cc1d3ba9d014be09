import pytest

from mongoemu.testing.redirection.uris import Destination, Uri, fill_template


@pytest.mark.parametrize(
    ("template", "uri", "expected"),
    [
        ("{uri}", "mongodb://h:1", "mongodb://h:1"),
        ("{uri}/shop", "mongodb://h:1", "mongodb://h:1/shop"),
        ("{uri}/shop?w=1", "mongodb://u:p@h:1/?tls=true", "mongodb://u:p@h:1/shop?tls=true&w=1"),
        ("{host} {port}", "mongodb://u:p@h:1,i:2", "h 1"),
        ('{"host": "{uri}"}', "mongodb://h", '{"host": "mongodb://h"}'),
    ],
)
def test_a_template_makes_a_valid_address(template, uri, expected):
    assert fill_template(template, uri) == expected


@pytest.mark.parametrize(
    ("original", "server", "has_users", "expected"),
    [
        ("a:2,b:3", "mongodb://h:1", False, "mongodb://h:1"),
        ("mongodb://a/d?replicaSet=x&ssl=true&w=1", "mongodb://h:1", False, "mongodb://h:1/d?w=1"),
        ("mongodb+srv://u:p@a/d?authSource=admin", "mongodb://h:1", False, "mongodb://h:1/d"),
        ("mongodb://u:p@a/?authSource=e", "mongodb://h:1", True, "mongodb://u:p@h:1/?authSource=e"),
        ("mongodb://a/d", "mongodb://r:s@h:1", True, "mongodb://r:s@h:1/d?authSource=admin"),
        ("a/?tlsCAFile=f", "mongodb://h/?tls=true", False, "mongodb://h/?tlsCAFile=f&tls=true"),
    ],
)
def test_a_client_keeps_the_options_that_make_sense(original, server, has_users, expected):
    destination = Destination(server, lambda: has_users)
    assert destination.rewrite(Uri.parse(original), {}) == (expected, {})
