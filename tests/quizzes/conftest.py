from tests.chat.conftest import serve  # noqa: F401
