#include "bench/mock_model.h"

#include <kj/debug.h>

#include "cli/failure.h"

namespace splox::bench {
namespace {

std::string Stream(const std::string& delta, const std::string& finish) {
  return R"(data: {"choices":[{"index":0,"delta":)" + delta + "}]}\n\n" +
         R"(data: {"choices":[{"index":0,"delta":{},"finish_reason":")" + finish + "\"}]}\n\n" +
         R"(data: {"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":10}})" +
         "\n\ndata: [DONE]\n\n";
}

}  // namespace

std::string ModelPort::ProviderTable() const {
  return "\n[providers.splox-bench]\napi = \"openai-chat\"\nstall_timeout = \"1h\"\n"
         "max_attempts = 1\nbase_url = \"http://127.0.0.1:" +
         std::to_string(number()) + "/v1\"\n";
}

// Just the HTTP that the loop's libcurl sends: one POST at a time, with a Content-Length.
class MockModel::Service final : private kj::TaskSet::ErrorHandler {
 public:
  explicit Service(MockModel& model) : model_(model) {}

  kj::Promise<void> Serve(kj::ConnectionReceiver& port) {
    return port.accept().then([this, &port](kj::Own<kj::AsyncIoStream> stream) {
      auto client = kj::heap<Client>(Client{std::move(stream)});
      auto served = Read(*client);
      clients_.add(served.attach(std::move(client)));
      return Serve(port);
    });
  }

 private:
  struct Client {
    kj::Own<kj::AsyncIoStream> stream;
    std::string bytes;
    kj::Array<char> buffer = kj::heapArray<char>(64 << 10);
  };

  kj::Promise<void> Read(Client& client) {
    constexpr std::string_view kLength = "\r\nContent-Length: ", kHeadEnd = "\r\n\r\n";
    if (const size_t end = client.bytes.find(kHeadEnd); end != std::string::npos) {
      const size_t size =
          std::stoul(client.bytes.substr(client.bytes.find(kLength) + kLength.size(), 20));
      if (client.bytes.size() >= end + kHeadEnd.size() + size) return Respond(client, size);
    }
    return client.stream->read(client.buffer.begin(), 1, client.buffer.size())
        .then([this, &client](size_t count) {
          client.bytes.append(client.buffer.begin(), count);
          return Read(client);
        });
  }

  kj::Promise<void> Respond(Client& client, size_t request_bytes) {
    auto reply = kj::newPromiseAndFulfiller<std::string>();
    model_.arrivals_.push_back({request_bytes, std::move(reply.fulfiller)});
    if (model_.wake_.get() != nullptr) model_.wake_->fulfill();
    return reply.promise
        .then([&client](const std::string& body) {
          client.bytes = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: " +
                         std::to_string(body.size()) + "\r\n\r\n" + body;
          return client.stream->write(client.bytes.data(), client.bytes.size());
        })
        .then([this, &client] {
          client.bytes.clear();
          return Read(client);
        });
  }

  void taskFailed(kj::Exception&&) override {}  // The client has left.

  MockModel& model_;
  kj::TaskSet clients_{*this};
};

MockModel::MockModel(cli::Connection& connection, const ModelPort& port) {
  auto receiver = connection.io().wrapListenSocketFd(port.fd());
  auto service = kj::heap<Service>(*this);
  auto serving = service->Serve(*receiver);
  serving_ = serving.attach(std::move(service), std::move(receiver)).eagerlyEvaluate(nullptr);
}

kj::Promise<MockModel::Request> MockModel::Next() {
  // A run that was cancelled has left its request behind.
  while (!arrivals_.empty() && !arrivals_.front().reply->isWaiting()) arrivals_.pop_front();
  if (arrivals_.empty()) {
    auto woken = kj::newPromiseAndFulfiller<void>();
    wake_ = std::move(woken.fulfiller);
    return woken.promise.then([this] { return Next(); });
  }
  Request first = std::move(arrivals_.front());
  arrivals_.pop_front();
  return first;
}

std::string MockModel::Call(size_t number) {
  return Stream(R"({"tool_calls":[{"index":0,"id":"call_)" + std::to_string(number) +
                    R"(","function":{"name":"compute_exec",)"
                    R"("arguments":"{\"command\":\"true\"}"}}]})",
                "tool_calls");
}

std::string MockModel::Answer() { return Stream(R"({"content":"Done."})", "stop"); }

}  // namespace splox::bench
