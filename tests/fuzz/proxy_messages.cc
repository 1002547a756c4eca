// What the proxy reads from a sandbox or from a server, and what it passes on.
#include "gateway/egress/upstream.h"
#include "tests/fuzz/connection.h"
#include "tests/fuzz/target.h"

namespace splox::fuzz {
namespace {

using gateway::Destination;
using gateway::Head;
using gateway::MessageReader;
using Kind = MessageReader::Kind;

constexpr char kSecret[] = "s3cret";

struct Message {
  bool operator==(const Message&) const = default;

  std::string head, body;
};

struct Reading {
  bool operator==(const Reading&) const = default;

  std::vector<Message> messages;  // The whole ones.
  bool failed = false;
};

void ExpectToNameOneHost(const std::string& authority) {
  std::optional<Destination> destination;
  try {
    destination = Destination::Parse(authority, 80);
  } catch (const gateway::Rejection&) {
    return;
  }
  Expect(Destination::Parse(destination->Text(), 0) == *destination,
         "the next proxy is told the destination that was allowed");
}

void ExpectToBeSound(const Head& head) {
  std::string text = head.method + head.target + head.reason;
  for (const auto& [name, value] : head.fields) text.append(name).append(value);
  Expect(text.find_first_of(std::string_view("\r\n\0", 3)) == std::string::npos,
         "no part of a head can end a line");
  if (head.method.empty()) return;
  Expect(head.Get("Content-Length").empty() || head.Get("Transfer-Encoding").empty(),
         "a request has one framing");
  ExpectToNameOneHost(head.target);
}

asio::awaitable<void> ReadMessages(gateway::Stream& stream, Kind kind, Reading& reading) {
  for (MessageReader reader(stream);;) {
    std::optional<Head> head = co_await reader.ReadHead(kind);
    if (!head) co_return;
    ExpectToBeSound(*head);
    Message message{head->Text()};
    while (!reader.IsDone()) message.body += co_await reader.ReadPiece();
    reading.messages.push_back(std::move(message));
  }
}

Reading Read(const std::vector<std::string_view>& pieces, Kind kind) {
  Reading reading;
  try {
    Converse(pieces, [&](gateway::Stream& stream) { return ReadMessages(stream, kind, reading); });
  } catch (const std::runtime_error&) {
    reading.failed = true;
  }
  return reading;
}

asio::awaitable<void> PassOn(gateway::Stream& stream, Kind kind,
                             const gateway::Substitution& secrets) {
  try {
    for (MessageReader reader(stream);;) {
      const std::optional<Head> head = co_await reader.ReadHead(kind);
      if (!head) co_return;
      const std::string text = head->Text();
      co_await stream.Write(text);
      co_await reader.CopyBody(stream, secrets);
    }
  } catch (const std::runtime_error&) {
    co_return;  // What it has written by then is still checked.
  }
}

void TestAs(Kind kind, std::string_view input, const gateway::Substitution& secrets) {
  Reading reading = Read({input}, kind);
  Expect(Read(Pieces(input), kind) == reading,
         "the messages are the same however the bytes are split");
  const std::string passed = Converse(
      Pieces(input), [&](gateway::Stream& stream) { return PassOn(stream, kind, secrets); });
  for (Message& message : reading.messages) secrets.Mask(message.body);
  Expect(Read({passed}, kind).messages == reading.messages,
         "the next reader finds the same messages, without the secret, and no others");
}

}  // namespace

void TestInput(std::string_view input) {
  gateway::Substitution secrets;
  if (!input.starts_with("HTTP/")) return TestAs(Kind::kRequest, input, secrets);
  TestAs(Kind::kResponse, input, secrets);
  secrets.Add("placeholder", kSecret);
  TestAs(Kind::kResponse, input, secrets);
}

}  // namespace splox::fuzz
