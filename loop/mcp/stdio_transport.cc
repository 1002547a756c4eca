// MCP's stdio transport. The server is a command in a sandbox of its own, and each line is one
// message.

#include <csignal>
#include <functional>
#include <map>

#include "loop/mcp/transport.h"

namespace splox::loop::mcp {
namespace {

using enum Failure::Kind;

constexpr auto kGraceTime = std::chrono::seconds(1);
constexpr size_t kKeptLogBytes = 4096;

class Sink final : public rpc::ByteSink::Server {
 public:
  using Take = std::function<kj::Promise<void>(std::string_view)>;

  explicit Sink(Take take) : take_(std::move(take)) {}

 protected:
  kj::Promise<void> write(WriteContext context) override {
    const auto bytes = context.getParams().getBytes().asChars();
    return take_({bytes.begin(), bytes.size()});
  }

 private:
  Take take_;
};

struct Waiter {
  explicit Waiter(asio::io_context& io) : wakeup(io.get_executor()) {}

  rpc::Wakeup wakeup;
  Json reply;
  std::optional<Failure> failure;
};

// The process's three streams. The transport shares this object with the output sinks, which
// outlive it.
struct Streams {
  kj::Promise<void> Write(const Json& message) {
    const std::string line = DumpJson(message) + "\n";
    auto request = input.writeRequest();
    request.setBytes(kj::arrayPtr(line.data(), line.size()).asBytes());
    return request.send().catch_([](kj::Exception&&) {});  // Process.wait reports the cause.
  }

  kj::Promise<void> TakeOutput(std::string_view bytes) {
    kj::Vector<kj::Promise<void>> replies;
    while (!bytes.empty()) {
      const size_t end = bytes.find('\n');
      if (!skipping) line.append(bytes.substr(0, end));
      if (line.size() > kMaxMessageBytes) {
        line.clear();
        skipping = true;
        FailAll({kFailed, kTooLarge});
      }
      if (end == std::string_view::npos) break;
      bytes.remove_prefix(end + 1);
      if (!std::exchange(skipping, false)) replies.add(TakeLine(std::exchange(line, {})));
    }
    return kj::joinPromises(replies.releaseAsArray());
  }

  kj::Promise<void> TakeLine(const std::string& text) {
    Json message = ParseJsonOrNull(text);
    if (IsRequest(message)) return Write(ReplyTo(message));
    if (!message.is_object()) return TakeLog(text + "\n");
    const auto waiter = waiters.find(DumpJson(Member(message, "id")));
    if (waiter != waiters.end() && IsReply(message)) {
      waiter->second->reply = std::move(message);
      waiter->second->wakeup.Notify();
    }
    return kj::READY_NOW;
  }

  kj::Promise<void> TakeLog(std::string_view bytes) {
    log += bytes;
    if (log.size() > kKeptLogBytes) {
      // Cut at the end of a word, because the redaction would miss a part of a token.
      log.erase(0, log.find_first_of(" \n", log.size() - kKeptLogBytes));
    }
    return kj::READY_NOW;
  }

  std::string LastWords() const {
    const size_t size = log.find_last_not_of(" \r\n") + 1;
    // The round trip through JSON makes the log valid UTF-8.
    return size == 0 ? ""
                     : " Its last output:\n" +
                           ParseJson(DumpJson(log.substr(0, size))).get<std::string>();
  }

  void End(const std::string& how) {
    ended = "has ended (" + how + ")." + LastWords();
    FailAll({kLost, ended});
  }

  void FailAll(const Failure& failure) {
    for (const auto& [id, waiter] : waiters) {
      waiter->failure = failure;
      waiter->wakeup.Notify();
    }
  }

  rpc::ByteSink::Client input = nullptr;
  std::map<std::string, Waiter*> waiters;
  std::string line;
  bool skipping = false;
  std::string log;
  std::string ended;
};

asio::awaitable<void> Retire(rpc::Process::Client process, rpc::ByteSink::Client input) {
  auto exited = process.waitRequest().send().ignoreResult().fork();
  const auto closing = input.endRequest().send();
  try {
    co_return co_await rpc::Await(exited.addBranch(),
                                  std::chrono::steady_clock::now() + kGraceTime);
  } catch (const boost::system::system_error&) {
  }
  auto signal = process.signalRequest();
  signal.setNumber(SIGTERM);
  const auto signalling = signal.send();
  co_await rpc::Await(exited.addBranch(), std::chrono::steady_clock::now() + kGraceTime);
}

class StdioTransport final : public Transport {
 public:
  StdioTransport(asio::io_context& io, rpc::McpServer::Stdio::Reader server) : io_(io) {
    auto exec = server.getSandbox().execRequest();
    exec.setCommand(server.getCommand());
    exec.setStdout(kj::heap<Sink>(std::bind_front(&Streams::TakeOutput, streams_)));
    exec.setStderr(kj::heap<Sink>(std::bind_front(&Streams::TakeLog, streams_)));
    auto started = exec.send();
    process_ = started.getProcess();
    streams_->input = started.getStdin();
    const auto describe = [](rpc::Exit::Reader exit) {
      return exit.getMessage().size() > 0 ? std::string(exit.getMessage())
                                          : "exit status " + std::to_string(exit.getCode());
    };
    watch_ = process_.waitRequest()
                 .send()
                 .then([this, describe](auto waited) { streams_->End(describe(waited.getExit())); })
                 .eagerlyEvaluate([this](kj::Exception&& exception) {
                   streams_->End(exception.getDescription().cStr());
                 });
  }

  ~StdioTransport() noexcept override {
    rpc::Spawn(io_, Retire(kj::mv(process_), streams_->input)).detach([](kj::Exception&&) {});
    streams_->input = nullptr;
  }

  asio::awaitable<Json> Send(const Json& message, Headers, rpc::Deadline deadline) override {
    if (!streams_->ended.empty()) throw Failure(kLost, streams_->ended);
    Post(message, {});
    if (!IsRequest(message)) co_return Json();
    Waiter waiter(io_);
    const auto entry = streams_->waiters.emplace(DumpJson(Member(message, "id")), &waiter).first;
    KJ_DEFER(streams_->waiters.erase(entry));
    co_await waiter.wakeup.Wait(deadline);
    if (!waiter.reply.is_null()) co_return std::move(waiter.reply);
    throw waiter.failure.value_or(
        Failure(kTimeout, "did not answer in time." + streams_->LastWords()));
  }

  void Post(const Json& message, Headers) override {
    streams_->Write(message).detach([](kj::Exception&&) {});
  }

 private:
  asio::io_context& io_;
  std::shared_ptr<Streams> streams_ = std::make_shared<Streams>();
  rpc::Process::Client process_ = nullptr;
  kj::Promise<void> watch_ = nullptr;
};

}  // namespace

std::unique_ptr<Transport> OpenStdio(asio::io_context& io, rpc::McpServer::Stdio::Reader server) {
  return std::make_unique<StdioTransport>(io, server);
}

}  // namespace splox::loop::mcp
