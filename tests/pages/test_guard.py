"""Classification alone: nothing here opens a socket."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from spadework.pages.guard import is_allowed, is_public, literal_address


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "127.1", "2130706433", "0x7f000001", "0177.0.0.1", "127.0.0.1.", "0", "10.1.2.3", "172.16.0.1"),
        *("192.168.0.1", "169.254.1.1", "100.64.0.1", "192.0.0.192", "198.18.0.1", "224.0.0.1", "255.255.255.255"),
        *("::", "::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "64:ff9b:1::1", "2002:a00:1::", "2001::1"),
        *("fe80::1%eth0", "fd00::1", "fec0::1", "ff02::1"),
    ],
)
def test_private_addresses_in_any_spelling(host):
    assert not is_public(literal_address(host))


@pytest.mark.parametrize("host", ["93.184.215.14", "2606:2800::1", "64:ff9b::5db8:d70e"])
def test_public_addresses(host):
    assert is_public(literal_address(host))


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_changes_nothing(address):
    for spelling in (f"::ffff:{address}", f"64:ff9b::{address}", str(int(address)), hex(int(address))):
        assert is_public(literal_address(spelling)) == is_public(address)


@pytest.mark.parametrize(
    ("entry", "url", "allowed"),
    [
        ("Wiki.Corp", "https://wiki.corp:8443/", True),
        ("wiki.corp:443", "https://wiki.corp/", True),
        ("http://wiki.corp:81/", "http://wiki.corp:81/a", True),
        ("fd00::1", "http://[fd00::1]/", True),
        ("wiki.corp:80", "http://wiki.corp:81/", False),
        ("wiki.corp", "http://a.wiki.corp/", False),
        ("wiki.corp", "http://wiki.corp@other.corp/", False),
    ],
)
def test_the_allow_list_names_exact_hosts(entry, url, allowed):
    assert is_allowed(URL(url), [entry]) == allowed
