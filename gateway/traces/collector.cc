#include "gateway/traces/collector.h"

#include <algorithm>
#include <ctime>

#include "base/ascii.h"
#include "base/json_text.h"
#include "base/parse_number.h"
#include "rpc/wire.h"

namespace splox::gateway::traces {
namespace {

constexpr std::chrono::seconds kCollectorPatience(30);
constexpr int64_t kLongestRetryAfterSeconds = 3600;
constexpr size_t kMostResponseBytes = 64 << 10, kLongestComplaint = 300;
constexpr char kProtobufType[] = "application/x-protobuf";

// The specification forbids repeating a request after any other status.
constexpr int kRetryableStatuses[] = {429, 502, 503, 504};

// The header holds a number of seconds, or a date.
std::chrono::seconds ReadRetryAfter(const std::string& header) {
  int64_t seconds = ParseNumber<int64_t>(header).value_or(0);
  if (tm date{}; strptime(header.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &date) != nullptr)
    seconds = timegm(&date) - time(nullptr);
  return std::chrono::seconds(std::clamp<int64_t>(seconds, 0, kLongestRetryAfterSeconds));
}

// The collector's own words, to end a sentence with.
std::string Complaint(std::string_view words) {
  std::string line = ValidText(TrimmedView(words).substr(0, kLongestComplaint));
  std::ranges::replace_if(
      line, [](unsigned char c) { return iscntrl(c) != 0; }, ' ');
  return line.empty() ? "" : ": " + line;
}

Delivery ReadSuccess(const Head& head, const std::string& body, uint64_t spans) {
  if (head.Get("Content-Type").starts_with("text/html"))
    return {.trouble = "it answered with a web page, so it is no collector",
            .refused_spans = spans};
  otlp::ExportTraceServiceResponse response;
  if (!response.ParseFromString(body) || response.partial_success().rejected_spans() <= 0)
    return {};
  const auto& partial = response.partial_success();
  return {.trouble = "it rejected some spans" + Complaint(partial.error_message()),
          .refused_spans = std::min<uint64_t>(partial.rejected_spans(), spans)};
}

Delivery ReadRefusal(const Head& head, std::string body, uint64_t spans) {
  if (otlp::Failure failure; head.Get("Content-Type").starts_with(kProtobufType))
    body = failure.ParseFromString(body) ? failure.message() : "";
  const bool is_retryable = std::ranges::count(kRetryableStatuses, head.status) > 0;
  return {.trouble = "it answered with HTTP " + std::to_string(head.status) + Complaint(body),
          .is_retryable = is_retryable,
          .refused_spans = is_retryable ? 0 : spans,
          .retry_after = ReadRetryAfter(head.Get("Retry-After"))};
}

}  // namespace

Collector::Collector(rpc::TraceSettings::Reader settings)
    : is_secure_(settings.getEndpoint().startsWith("https:")) {
  const std::string url = FromWire(settings.getEndpoint());
  const size_t host = url.find("//") + 2, path = url.find('/', host);
  authority_ = url.substr(host, path - host);
  head_ = {.method = "POST", .target = url.substr(path)};
  head_.Set("User-Agent", "splox-node/" SPLOX_VERSION);
  for (const auto header : settings.getHeaders())
    head_.Set(FromWire(header.getKey()), FromWire(header.getValue()));
  head_.Set("Content-Type", kProtobufType);
  head_.Set("Connection", "close");
  head_.Set("Host", authority_);
}

asio::awaitable<Delivery> Collector::Send(const otlp::ExportTraceServiceRequest& request) {
  const uint64_t spans = request.resource_spans(0).scope_spans(0).spans_size();
  Response response;
  try {
    response = co_await Post(request.SerializeAsString());
  } catch (const std::runtime_error& failure) {
    co_return Delivery{std::string("it cannot be reached: ") + failure.what(), true};
  }
  if (response.head.status / 100 == 2) co_return ReadSuccess(response.head, response.body, spans);
  co_return ReadRefusal(response.head, std::move(response.body), spans);
}

asio::awaitable<Collector::Response> Collector::Post(std::string body) {
  const Destination destination = Destination::Parse(authority_, is_secure_ ? 443 : 80);
  const Lookup found = co_await lookups_.LookUp(destination.host);
  if (!found.failure.empty()) throw std::runtime_error(found.failure);
  const std::unique_ptr<Stream> stream = co_await Dial(found.addresses, destination.port);
  stream->LimitWaits(kCollectorPatience, In(kCollectorPatience));
  if (is_secure_) co_await stream->Secure(TlsToHost(destination.host));
  head_.Set("Content-Length", std::to_string(body.size()));
  body.insert(0, head_.Text());
  co_await stream->Write(body);

  MessageReader reader(*stream);
  Response response;
  while (response.head.status < 200) {
    std::optional<Head> head = co_await reader.ReadHead(MessageReader::Kind::kResponse);
    if (!head) throw std::runtime_error("it closed the connection without an answer");
    response.head = std::move(*head);
  }
  while (!reader.IsDone() && response.body.size() < kMostResponseBytes)
    response.body += co_await reader.ReadPiece();
  co_return response;
}

}  // namespace splox::gateway::traces
