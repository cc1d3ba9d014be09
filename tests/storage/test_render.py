from mongoemu_storage.values.render import render


def test_a_long_string_is_cut_after_150_bytes_even_within_a_character():
    shown = render("🤪" * 100).encode(errors="surrogateescape")
    assert shown == b'"%b..."' % ("🤪" * 100).encode()[:150]
    assert render("é" * 79) == f'"{"é" * 79}"'
