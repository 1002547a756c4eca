// A call of the Connect protocol. The input is its body.
#include "gateway/e2b/connect.h"

#include "tests/fuzz/connection.h"
#include "tests/fuzz/target.h"

namespace splox::fuzz {
namespace {

using exact::Json;

constexpr size_t kEnvelopeBytes = 5;
constexpr char kEndOfStream = 2;

struct Envelope {
  char flags;
  std::string message;
};

// Nothing unless the bytes are whole frames.
std::optional<std::vector<Envelope>> Unframe(std::string_view bytes) {
  std::vector<Envelope> frames;
  while (!bytes.empty()) {
    if (bytes.size() < kEnvelopeBytes) return std::nullopt;
    size_t size = 0;
    for (const unsigned char digit : bytes.substr(1, kEnvelopeBytes - 1)) size = size << 8 | digit;
    if (size > bytes.size() - kEnvelopeBytes) return std::nullopt;
    frames.push_back({bytes[0], std::string(bytes.substr(kEnvelopeBytes, size))});
    bytes.remove_prefix(kEnvelopeBytes + size);
  }
  return frames;
}

// In one spelling. Nothing if it is no JSON. An empty message has no fields.
std::optional<std::string> Canonical(std::string_view message) {
  try {
    return exact::DumpJson(exact::ParseJson(message.empty() ? "{}" : message));
  } catch (const exact::JsonError&) {
    return std::nullopt;
  }
}

asio::awaitable<Json> Echo(gateway::e2b::ConnectCall& call) {
  if (call.method != "Start") co_return Json::array({exact::DumpJson(call.request)});
  const std::string frames = gateway::e2b::Frame(call.request) + gateway::e2b::LastFrame();
  co_await call.exchange.Send(frames, true);
  co_return nullptr;
}

asio::awaitable<void> ReadResponse(gateway::Stream& stream, int& status, std::string& body) {
  gateway::MessageReader reader(stream);
  const auto head = co_await reader.ReadHead(gateway::MessageReader::Kind::kResponse);
  status = head.value().status;
  while (!reader.IsDone()) body += co_await reader.ReadPiece();
}

std::pair<int, std::string> Call(const char* path, const char* headers, std::string_view body) {
  const auto answer = [](gateway::Exchange& exchange) {
    return gateway::e2b::AnswerConnect(exchange, nullptr, Echo);
  };
  const std::string request = Post(path, headers, body);
  const std::string response = Request({request}, answer);
  Expect(Request(Pieces(request), answer) == response,
         "the answer is the same however the bytes are split");
  std::pair<int, std::string> reply;
  Converse({response}, [&](gateway::Stream& stream) {
    return ReadResponse(stream, reply.first, reply.second);
  });
  return reply;
}

void TestPlainCall(std::string_view body) {
  const auto [status, text] = Call("/p/List", "Content-Type: application/json\r\n", body);
  const Json reply = exact::ParseJson(text);
  if (const auto message = Canonical(body)) {
    Expect(status == 200 && reply.at(0) == *message, "a plain call's message arrives unchanged");
  } else {
    Expect(status == 400 && reply.at("code") == "invalid_argument", "what is no JSON is refused");
  }
}

void TestStream(std::string_view body) {
  const auto [status, bytes] = Call("/p/Start", "Content-Type: application/connect+json\r\n", body);
  const auto sent = Unframe(body), answered = Unframe(bytes);
  Expect(status == 200 && answered && !answered->empty() && answered->back().flags == kEndOfStream,
         "a stream is whole frames, the last of which ends it");
  const bool is_one_frame = sent && sent->size() == 1 && sent->front().flags == 0;
  if (const auto message = is_one_frame ? Canonical(sent->front().message) : std::nullopt) {
    Expect(answered->size() == 2 && answered->front().message == *message,
           "a stream's message arrives unchanged");
  } else {
    Expect(answered->size() == 1 && exact::ParseJson(answered->back().message).contains("error"),
           "a call begins only for one whole frame of JSON");
  }
}

}  // namespace

void TestInput(std::string_view input) {
  TestPlainCall(input);
  TestStream(input);
  // A mutation seldom leaves a frame's length right.
  const std::string_view message = input.substr(0, UINT8_MAX);
  TestStream((std::string(4, '\0') + static_cast<char>(message.size())).append(message));
}

}  // namespace splox::fuzz
