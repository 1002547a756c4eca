#include "supervisor/cli/bench/mock_model.h"

#include <kj/compat/http.h>
#include <kj/debug.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "supervisor/cli/failure.h"

namespace splox::cli::bench {
namespace {

std::string Stream(const std::string& delta, const std::string& finish) {
  return R"(data: {"choices":[{"index":0,"delta":)" + delta + "}]}\n\n" +
         R"(data: {"choices":[{"index":0,"delta":{},"finish_reason":")" + finish + "\"}]}\n\n" +
         R"(data: {"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":10}})" +
         "\n\ndata: [DONE]\n\n";
}

}  // namespace

ModelPort::ModelPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(fd(), generic, size) != 0 || listen(fd(), SOMAXCONN) != 0 ||
      getsockname(fd(), generic, &size) != 0) {
    throw SystemError("cannot listen on loopback for the mock model");
  }
  number_ = ntohs(address.sin_port);
}

std::string ModelPort::ProviderTable() const {
  return "\n[providers.splox-bench]\napi = \"openai-chat\"\nstall_timeout = \"1h\"\n"
         "max_attempts = 1\nbase_url = \"http://127.0.0.1:" +
         std::to_string(number_) + "/v1\"\n";
}

class MockModel::Service final : public kj::HttpService {
 public:
  Service(MockModel& model, kj::Timer& timer)
      : model_(model), server_(timer, table_, *this, {.pipelineTimeout = 1 * kj::HOURS}) {}

  kj::Promise<void> Serve(kj::ConnectionReceiver& port) { return server_.listenHttp(port); }

 private:
  kj::Promise<void> request(kj::HttpMethod, kj::StringPtr, const kj::HttpHeaders&,
                            kj::AsyncInputStream& input, Response& response) override {
    auto body = kj::heapArray<char>(input.tryGetLength().orDefault(0));
    auto read = input.read(body.begin(), body.size());
    return read.then([this, body = std::move(body)] { return Queue(body.size()); })
        .then([this, &response](std::string reply) { return Send(reply, response); });
  }

  kj::Promise<std::string> Queue(size_t bytes) {
    auto reply = kj::newPromiseAndFulfiller<std::string>();
    model_.arrivals_.push_back({bytes, std::move(reply.fulfiller)});
    if (model_.wake_.get() != nullptr) model_.wake_->fulfill();
    return std::move(reply.promise);
  }

  kj::Promise<void> Send(const std::string& reply, Response& response) {
    kj::HttpHeaders headers(table_);
    headers.set(kj::HttpHeaderId::CONTENT_TYPE, "text/event-stream");
    auto output = response.send(200, "OK", headers, reply.size());
    auto kept = kj::heapString(reply.data(), reply.size());
    auto written = output->write(kept.begin(), kept.size());
    return written.attach(std::move(output), std::move(kept));
  }

  MockModel& model_;
  kj::HttpHeaderTable table_;
  kj::HttpServer server_;
};

MockModel::MockModel(Connection& connection, const ModelPort& port) {
  auto receiver = connection.io().wrapListenSocketFd(port.fd());
  auto service = kj::heap<Service>(*this, connection.timer());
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

}  // namespace splox::cli::bench
