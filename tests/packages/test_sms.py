"""The sms package, against a mock of Twilio."""

import concurrent.futures
import datetime

import pytest
from node import Node, eventually
from packages.twilio_mock import ACCOUNT, KEY, KEY_SECRET, NUMBER, SENDER, TOKEN, Twilio
from twilio.rest import Client


@pytest.fixture(scope="module")
def mock():
    with Twilio() as server:
        yield server


@pytest.fixture(autouse=True)
def twilio(mock):
    mock.reset()
    return mock


def configured(mock, secret, more=""):
    config = f"""[packages.sms]
        url = "{mock.url}"
        account_sid = "{ACCOUNT}"
        auth_token_env = "SECRET"
        {more}"""
    return Node(config, env={"SECRET": secret})


@pytest.fixture(scope="module")
def node(mock):
    with configured(mock, TOKEN) as running:
        yield running


@pytest.fixture
def start(twilio, box):
    """Starts an operation, and returns its id."""
    return lambda **arguments: box.ok("sms_number", **arguments)["operation_id"]


def code(box, operation, **arguments):
    return box.ok("sms_code", operation_id=operation, wait_seconds=0, **arguments)["code"]


def no_code(box, operation, **arguments):
    return box.error("sms_code", operation_id=operation, wait_seconds=0, **arguments)["message"]


def later(twilio, text, **fields):
    twilio.set_clock(twilio.now() + 1)
    return twilio.deliver(text, **fields)


def texts(box, **arguments):
    return [message["text"] for message in box.ok("sms_list", **arguments)["messages"]]


def test_twilios_own_client_understands_the_mock(twilio):
    ids = [twilio.deliver(str(age), age) for age in range(5)]
    client = Client(ACCOUNT, TOKEN)
    client.http_client.session.trust_env = False
    client.api.base_url = twilio.url
    messages = client.messages.list(to=NUMBER, page_size=2)
    assert [message.sid for message in messages] == ids
    assert messages[0].date_sent.date() == datetime.date(2025, 3, 4)
    assert client.incoming_phone_numbers.list(phone_number=NUMBER)[0].capabilities["sms"]


def test_without_an_account_the_error_names_the_settings():
    with Node() as node:
        assert "account_sid" in node.sandbox().error("sms_number")["message"]


def test_the_account_must_have_one_number_for_sms(twilio, box):
    twilio.numbers["+15005550008"] = True
    assert "several numbers" in box.error("sms_number")["message"]
    twilio.numbers = {NUMBER: False}
    assert "no number that receives SMS" in box.error("sms_list")["message"]


def test_the_config_can_choose_a_number_and_use_an_api_key(twilio):
    twilio.numbers[NUMBER + "1"] = True
    twilio.deliver("hi")
    more = f'api_key_sid = "{KEY}"\nnumber = "+1 (500) 555-0006"'
    with configured(twilio, KEY_SECRET, more) as node:
        box = node.sandbox()
        assert box.sh("python3 -c 'from tools.sms import *; print(sms_list())'").count("'hi'") == 1
        del twilio.numbers[NUMBER]
        assert f"no number {NUMBER} that" in box.error("sms_number")["message"]


def test_the_list_has_only_what_this_number_received(twilio, box):
    text = '\ufeffÇa va? "oui"\r\n日本 🙂'
    sid = twilio.deliver(text, date_sent="Tue, 04 Mar 2025 11:00:00 +0000")
    twilio.deliver("another number's", to="+15005550007")
    twilio.deliver("sent to itself", direction="outbound-api")
    twilio.deliver("half", status="receiving")
    message = {"id": sid, "sender": SENDER, "received": "2025-03-04T11:00:00Z", "text": text}
    assert box.ok("sms_list") == {"messages": [{**message, "redacted": False}], "truncated": False}


def test_the_list_follows_pages_only_as_far_as_needed(twilio, box):
    for age in range(230):
        twilio.deliver(str(age), age)
    assert box.ok("sms_list", limit=150)["truncated"]
    assert sum(path.endswith("Messages.json") for path, _ in twilio.seen) == 2
    assert texts(box, limit=1000) == [str(age) for age in range(230)]
    assert not box.ok("sms_list", limit=230)["truncated"]


def test_the_list_can_be_narrowed(twilio, box):
    twilio.deliver("new", sender="A&To=B")
    twilio.deliver("late", date_sent="Mon, 03 Mar 2025 23:30:00 +0000")
    twilio.deliver("early", date_sent="Mon, 03 Mar 2025 23:29:59 +0000")
    assert texts(box, since="2025-03-04") == ["new"]
    assert texts(box, since="2025-03-04T01:30:00+02:00") == ["new", "late"]
    assert texts(box, sender="A&To=B") == ["new"]
    assert texts(box, sender="+1 500-555-0001") == ["late", "early"]


def test_the_one_number_is_offered_for_any_service_and_says_where_it_is(twilio, box):
    offer = {"service": "signal", "name": "Signal", "country": 1, "country_name": None}
    offers = [{**offer, "numbers_available": 1, "price": 0}]
    assert box.ok("sms_services", service="signal", country="+1") == {"offers": offers}
    abroad = box.ok("sms_services", service="signal", country=49)
    assert abroad["offers"] == offers and "not one of country 49" in abroad["message"]
    for number, country in ("+447700900123", 44), ("+351200000000", 351):
        twilio.numbers = {number: True}
        assert box.ok("sms_services")["offers"][0]["country"] == country


def test_only_a_code_from_after_sms_number_counts_in_whichever_run_asks(twilio, box):
    twilio.deliver("Your code is 111111")
    phone = box.ok("sms_number", service="signal", country="49")
    assert phone["number"] == NUMBER and "not one of country 49" in phone["message"]
    operation = phone["operation_id"]
    for message in no_code(box, operation), no_code(box, operation, next=True):
        assert f"from {SENDER}: see sms_list" in message and "111111" not in message
    twilio.deliver("Your code is 222222")
    twilio.set_clock(twilio.now() + 300)
    found = box.ok("sms_code", "--run", "another", operation_id=operation)
    assert (found["code"], found["text"]) == ("222222", "Your code is 222222")
    assert texts(box, since=phone["now"]) == [found["text"]]


def test_a_wait_outlasts_other_messages_and_passing_errors(twilio, box, start):
    operation = start()
    twilio.deliver("Parcel 555555 is on its way")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waiting = pool.submit(box.ok, "sms_code", operation_id=operation)
        eventually(lambda: len(twilio.seen) >= 3)
        twilio.failures = [503]
        sid = twilio.deliver("Your code is 222222")
        result = waiting.result()
    assert (result["code"], result["id"], result["sender"]) == ("222222", sid, SENDER)


def test_a_wait_is_180_seconds_by_default(node, box):
    [tool] = [tool for tool in node.json("tools", "-s", box.name) if tool["name"] == "sms_code"]
    assert tool["input_schema"]["properties"]["wait_seconds"]["default"] == 180


def test_the_same_code_comes_until_next_asks_for_the_following_one(twilio, box, start):
    twilio.set_clock(twilio.now() + 12 * 3600 - 60)  # Just before midnight.
    operation = start()
    twilio.deliver("Your code is 111111")
    twilio.set_clock(twilio.now() + 120)
    twilio.deliver("Your code is 222222")
    assert code(box, operation) == code(box, operation) == "111111"
    assert code(box, operation, next=True) == code(box, operation) == "222222"
    assert "no new code" in no_code(box, operation, next=True)
    assert "no new code" in no_code(box, operation)
    later(twilio, "Your code is 333333")
    assert code(box, operation, next=True) == "333333"


def test_two_sign_ups_at_once_each_get_the_code_that_names_them(twilio, box, start):
    shop, club = start(service="shop"), start(service="Club")
    later(twilio, "Workshop code: 1111")
    later(twilio, "Your code: 2222", sender="CLUB")
    later(twilio, "Shop code: 3333")
    assert (code(box, shop), code(box, club)) == ("3333", "2222")


def test_an_operation_takes_messages_for_fifteen_minutes(twilio, box, start):
    operation = start()
    twilio.set_clock(twilio.now() + 14 * 60)
    twilio.deliver("Your code is 111111")
    twilio.set_clock(twilio.now() + 61)
    twilio.deliver("Your code is 222222")
    assert code(box, operation) == "111111"
    assert "expired" in box.error("sms_code", operation_id=operation, next=True)["message"]


def test_a_release_ends_an_operation_and_its_wait(twilio, box, start):
    operation, banned = start(), start()
    twilio.seen.clear()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waiting = pool.submit(box.error, "sms_code", operation_id=operation)
        eventually(lambda: len(twilio.seen) >= 2)
        assert box.ok("sms_release", operation_id=operation)["status"] == "released"
        assert "was released" in waiting.result()["message"]
    result = box.ok("sms_release", operation_id=banned, ban=True)
    assert result["status"] == "banned" and "only number" in result["message"]
    twilio.deliver("Your code is 111111")
    assert "was released" in no_code(box, banned)


def test_a_wait_can_be_for_one_site_or_an_unusual_code(twilio, box, start):
    operation = start()
    later(twilio, "Bank code: 3333")
    later(twilio, "Shop code: 2222", sender="78156")
    later(twilio, "ÉCOLE code: 1111", sender="22395")
    later(twilio, "The word is plum", sender="Fruit")
    assert code(box, operation, pattern=r"word is (\w+)") == "plum"
    assert code(box, operation, contains="école") == "1111"
    assert code(box, operation, sender="78156") == "2222"


CODES = {
    "G-012345 is your Google verification code.": "012345",
    "Your WhatsApp code: 123-456\r\nDon't share it. 4sgLq1p5sV6": "123456",
    "Use 123 456 to sign in. Not you? Call +1 800 555 0199 or (800) 555-0198.": "123456",
    "OTP to pay $1500 or 2500.00 with card ending in 4242 on 2025-03-04 at 12:30: 9876": "9876",
    "Office365 2025 code, valid 10 minutes, is 7654321.": "7654321",
    "Confirm at https://site.test/55555 or enter 4321": "4321",
    "Your code is X7K9P2. Reply STOP to end.": "X7K9P2",
    "Code 1111 was not it\n\n@site.test #a1b2c3": "a1b2c3",
    "【商店】您的验证码是654321，5分钟内有效。": "654321",
    "Ваш код: 4455": "4455",
    "Tu código es «778899»": "778899",
    "\ufeff246810\r\n": "246810",
}


def test_the_code_is_told_from_other_numbers(twilio, box, start):
    operation, found = start(), {}
    for text in CODES:
        twilio.deliver(text)
        found[text] = code(box, operation, next=True)
    assert found == CODES


def test_a_message_without_a_code_gives_none(twilio, box, start):
    operation = start()
    assert "has received no message" in no_code(box, operation)
    for text in "", "See you in 2026", "Order 123456 is confirmed", "No code? Call 800-555-0199":
        twilio.deliver(text)
    assert "no new code" in no_code(box, operation)


def test_a_code_that_twilio_removed_ends_the_wait(twilio, box, start):
    operation = start()
    twilio.deliver("Your code is ******", status="failed", error_code=30038)
    error = box.error("sms_code", operation_id=operation)
    assert "Twilio removed it (error 30038)" in error["message"]
    assert box.ok("sms_list")["messages"][0]["redacted"]


def test_errors_of_twilio_are_explained(twilio, box):
    twilio.failures = [429] * 9
    assert "429: Try later (error 20429)." in box.error("sms_list")["message"]
    assert len(twilio.seen) == 4
    twilio.logins = []
    message = box.error("sms_list")["message"]
    assert "Authenticate (error 20003)" in message and "auth_token" in message
    assert TOKEN not in message and len(twilio.seen) == 5


@pytest.mark.parametrize(
    ("tool", "name", "value"),
    [
        ("sms_list", "since", "yesterday"),
        ("sms_list", "since", "0001-01-01T00:00:00+02:00"),
        ("sms_list", "limit", 1001),
        ("sms_list", "sender", "x" * 65),
        ("sms_number", "service", "x" * 101),
        ("sms_code", "wait_seconds", 601),
        ("sms_code", "pattern", "("),
        ("sms_code", "operation_id", "0" * 16),
        ("sms_release", "operation_id", "../a"),
    ],
)
def test_a_bad_argument_is_named(box, tool, name, value):
    needed = {"operation_id": "0" * 16} if tool == "sms_code" else {}
    error = box.error(tool, **{**needed, name: value})
    assert error["kind"] == "invalid_arguments" and name in error["message"]
