import pytest

from streamnb.errors import SettingsError
from tests.console.desk import Desk
from tests.support import Streamnb

TOKEN = "a-token-of-the-tests"
OPEN = {"host": "0.0.0.0", "token": TOKEN, "allowed_hosts": "Desk.example"}


def status(console, path="/api/state", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Desk(console=console).client.get(path, headers=headers).status_code


@pytest.mark.parametrize(
    "console",
    [
        {"host": "0.0.0.0"},
        {"host": "::", "token": ""},
        {"host": "desk.example"},
        {"allowed_hosts": "desk.example"},
        {"token": "short"},
        {"token": "令牌" * 10},
    ],
)
def test_a_console_that_others_can_reach_needs_a_good_token(console):
    with pytest.raises(SettingsError, match=r"console\.token"):
        Desk(console=console)


def test_the_command_refuses_another_address_before_it_listens(tmp_path):
    done = Streamnb(tmp_path).run("console", "--host", "0.0.0.0", check=False)
    assert done.returncode == 2
    assert "console.token" in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_the_token_guards_the_data_but_not_the_page_or_the_probe():
    assert status(OPEN) == status(OPEN, Authorization="Bearer wröng") == 401
    assert status(OPEN, f"/api/state?token={TOKEN}") == 401
    assert status(OPEN, Authorization=f"Bearer {TOKEN}") == 200
    assert status(OPEN, "/") == status(OPEN, "/static/app.js") == status(OPEN, "/healthz") == 200


@pytest.mark.parametrize(
    ("host", "local", "opened"),
    [
        ("localhost:8400", 200, 200),
        ("127.0.0.1:9000", 200, 200),
        ("[::1]:8400", 200, 200),
        ("192.0.2.7:8400", 421, 200),
        ("desk.example", 421, 200),
        ("other.example", 421, 421),
        ("localhost.other.example", 421, 421),
        ("other.example@localhost", 421, 421),
        ("[bad", 421, 421),
    ],
)
def test_foreign_host_headers_are_refused(host, local, opened):
    assert (status({}, "/", Host=host), status(OPEN, "/", Host=host)) == (local, opened)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:9999"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"},
    ],
)
def test_cross_site_requests_are_refused(headers):
    assert status({}, **headers) == 403


def test_the_page_itself_and_a_link_to_it_are_served():
    assert status({}, Origin="http://localhost") == status({}, Sec_Fetch_Site="same-origin") == 200
    assert status({}, "/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document") == 200
    assert status({}, "/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="iframe") == 403
