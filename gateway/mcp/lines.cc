#include "gateway/mcp/lines.h"

#include "base/ascii.h"
#include "gateway/mcp/session.h"

namespace splox::gateway::mcp {
namespace {

constexpr size_t kLongestLine = 32 << 20;

class LineServer final : public rpc::ByteSink::Server, private kj::TaskSet::ErrorHandler {
 public:
  LineServer(rpc::Sandbox::Client sandbox, rpc::ByteSink::Client output)
      : session_(std::make_shared<Session>(kj::mv(sandbox))), output_(kj::mv(output)) {}

 protected:
  kj::Promise<void> write(WriteContext context) override {
    for (const char c : context.getParams().getBytes().asChars()) {
      if (c == '\n') {
        TakeLine();
      } else if (line_.size() <= kLongestLine) {
        line_ += c;
      }
    }
    return kj::READY_NOW;
  }

  kj::Promise<void> end(EndContext) override {
    TakeLine();
    return replies_.onEmpty().then([this] { return Drain(output_); });
  }

 private:
  void TakeLine() {
    const std::string line = std::exchange(line_, {});
    if (IsBlank(line)) return;
    replies_.add(Answer(line).then([this](const Json& reply) -> kj::Promise<void> {
      return reply.is_null() ? kj::READY_NOW : Write(output_, DumpJson(reply) + "\n");
    }));
  }

  kj::Promise<Json> Answer(const std::string& line) {
    if (line.size() > kLongestLine)
      return ErrorReply({}, kInvalidRequest, "A message is at most 32 MiB.");
    try {
      return session_->Handle(exact::ParseJson(line));
    } catch (const exact::JsonError& error) {
      return ErrorReply({}, kParseError, error.what());
    }
  }

  void taskFailed(kj::Exception&&) override {}  // The output is closed, and the CLI ends.

  const std::shared_ptr<Session> session_;
  rpc::ByteSink::Client output_;
  std::string line_;
  kj::TaskSet replies_{*this};
};

}  // namespace

rpc::ByteSink::Client ServeLines(rpc::Sandbox::Client sandbox, rpc::ByteSink::Client output) {
  return kj::heap<LineServer>(kj::mv(sandbox), kj::mv(output));
}

}  // namespace splox::gateway::mcp
