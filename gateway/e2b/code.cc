#include "gateway/e2b/code.h"

#include <algorithm>
#include <climits>
#include <csignal>

#include "base/random.h"
#include "rpc/wire.h"

namespace splox::gateway::e2b {
namespace {

constexpr char kKernel[] = "/run/splox/python/splox_kernel.py";
constexpr char kEndOfExecution = '\0';  // What the kernel writes after the last line.
constexpr size_t kMostContexts = 64, kMostLastWords = 2048;

constexpr std::pair<std::string_view, const char*> kLanguages[] = {
    {"", "python"}, {"python", "python"},         {"py", "python"},    {"bash", "bash"},
    {"sh", "bash"}, {"javascript", "javascript"}, {"js", "javascript"}};

std::string LanguageOf(const Json& request) {
  const std::string asked = OptionalText(request, "language");
  for (const auto& [name, language] : kLanguages) {
    if (name == asked) return language;
  }
  // With most other statuses, the SDK drops the reason.
  throw HttpError(404, "this node runs python, bash and javascript. Run others with commands.run.");
}

std::string ErrorLine(const char* name, const std::string& value) {
  return DumpJson({{"type", "error"}, {"name", name}, {"value", value}, {"traceback", ""}}) + "\n";
}

// One process of a context, which a restart replaces. It is given one request at a time.
class Kernel : public std::enable_shared_from_this<Kernel> {
 public:
  ~Kernel() noexcept { End("the context was restarted or removed"); }

  void Start(TrackedSandbox& box, const std::string& cwd) {
    auto request = box.sandbox.execRequest();
    auto command = request.initCommand();
    command.setArgv({AsData("python3"), AsData(kKernel)});
    command.setCwd(AsData(cwd));
    command.setStdin(true);
    box.WriteVariables({}, command);
    const std::weak_ptr<Kernel> weak = weak_from_this();
    auto output = SinkThat([weak](std::string_view bytes) {
      return weak.expired() ? kj::READY_NOW : weak.lock()->Pass(bytes);
    });
    request.setStdout(output);
    request.setStderr(SinkThat([words = last_words_](std::string_view bytes) {
      words->append(bytes.substr(0, kMostLastWords - words->size()));
      return kj::READY_NOW;
    }));
    auto started = request.send();
    process_ = started.getProcess();
    input_ = started.getStdin();
    auto why = [](auto waited) {
      const auto exit = waited.getExit();
      return std::string(
          kj::str("the context ended with status ", exit.getCode(), ". ", exit.getMessage())
              .cStr());
    };
    watching_ = process_.waitRequest()
                    .send()
                    .then(kj::mv(why), [](kj::Exception&& failure) { return ReasonOf(failure); })
                    .then([this, output](std::string reason) mutable {
                      return Drain(output).then([this, reason] { End(reason + *last_words_); });
                    })
                    .eagerlyEvaluate(nullptr);
  }

  bool is_alive() const { return is_alive_; }

  std::shared_ptr<Feed> Execute(const Json& request) {
    queue_.push_back({DumpJson(request) + "\n"});
    if (queue_.size() == 1) SendFirst();
    return queue_.back().feed;
  }

  // Withdraws a request whose client has gone.
  void Withdraw(const std::shared_ptr<Feed>& feed) {
    const auto found = std::ranges::find(queue_, feed, &Execution::feed);
    if (found == queue_.end()) return;
    if (found != queue_.begin()) {
      queue_.erase(found);
    } else if (found->has_begun) {
      Interrupt();
    }
  }

 private:
  struct Execution {
    std::string request;
    std::shared_ptr<Feed> feed = std::make_shared<Feed>();
    bool has_begun = false;  // Before the first output, a signal would be lost or fatal.
  };

  void SendFirst() {
    Write(input_, queue_.front().request).detach([](kj::Exception&&) {});
  }

  void Interrupt() {
    auto request = process_.signalRequest();
    request.setNumber(SIGINT);
    request.send().detach([](kj::Exception&&) {});
  }

  kj::Promise<void> Pass(std::string_view bytes) {
    if (queue_.empty()) return kj::READY_NOW;
    Execution& first = queue_.front();
    const size_t end = bytes.find(kEndOfExecution);
    if (end == std::string::npos) {
      if (!std::exchange(first.has_begun, true) && first.feed->is_over()) Interrupt();
      return first.feed->Push(bytes);
    }
    static_cast<void>(first.feed->Push(bytes.substr(0, end)));
    first.feed->Close();
    queue_.pop_front();
    if (!queue_.empty()) SendFirst();
    return kj::READY_NOW;
  }

  void End(const std::string& reason) {
    is_alive_ = false;
    for (const Execution& each : std::exchange(queue_, {})) {
      static_cast<void>(each.feed->Push(ErrorLine("ContextEnded", reason)));
      each.feed->Close();
    }
  }

  rpc::Process::Client process_ = nullptr;
  rpc::ByteSink::Client input_ = nullptr;
  std::deque<Execution> queue_;
  const std::shared_ptr<std::string> last_words_ = std::make_shared<std::string>();
  bool is_alive_ = true;
  kj::Promise<void> watching_ = nullptr;
};

}  // namespace

class Context {
 public:
  Json description;
  std::shared_ptr<Kernel> kernel;  // Null until it is needed.
};

namespace {

Context& AddContext(TrackedSandbox& box, const std::string& id, const Json& request) {
  if (box.contexts.size() >= kMostContexts)
    throw HttpError(400, "a sandbox has at most 64 contexts.");
  const std::string cwd = OptionalText(request, "cwd");
  if (cwd.size() >= PATH_MAX) throw HttpError(400, "a path is shorter than 4096 bytes.");
  const Json description{
      {"id", id}, {"language", LanguageOf(request)}, {"cwd", cwd.empty() ? "/home/user" : cwd}};
  return *(box.contexts[id] = std::make_shared<Context>(Context{description}));
}

Context& FindContext(TrackedSandbox& box, const std::string& id) {
  const auto found = box.contexts.find(id);
  if (found == box.contexts.end()) throw HttpError(404, "there is no such context.");
  return *found->second;
}

Context& ContextFor(TrackedSandbox& box, const Json& request) {
  const std::string id = OptionalText(request, "context_id");
  if (!id.empty()) return FindContext(box, id);
  const std::string language = LanguageOf(request);
  return box.contexts.contains(language) ? FindContext(box, language)
                                         : AddContext(box, language, request);
}

asio::awaitable<void> Execute(Exchange& exchange, TrackedSandbox& box, const Json& request) {
  Context& context = ContextFor(box, request);
  if (!context.kernel || !context.kernel->is_alive()) {
    context.kernel = std::make_shared<Kernel>();
    context.kernel->Start(box, context.description["cwd"]);
  }
  const std::weak_ptr<Kernel> kernel = context.kernel;
  const auto feed = context.kernel->Execute({{"code", OptionalText(request, "code")},
                                             {"language", context.description["language"]},
                                             {"env", OptionalTexts(request, "env_vars")}});
  KJ_DEFER(feed->Abandon(); if (const auto alive = kernel.lock()) alive->Withdraw(feed));
  exchange.Begin("application/x-ndjson");
  co_await exchange.Send("");
  // JavaScript's fetch gives up on a silent response.
  co_await exchange.Relay(*feed, "{\"type\":\"keepalive\"}\n");
}

}  // namespace

asio::awaitable<void> AnswerCode(Exchange& exchange, SandboxPtr box) {
  const Json request = co_await exchange.ReadObject();
  if (exchange.Matches("POST /execute")) co_return co_await Execute(exchange, *box, request);
  Json reply;
  if (exchange.Matches("POST /contexts")) {
    reply = AddContext(*box, RandomId(16), request).description;
  } else if (exchange.Matches("GET /contexts")) {
    ContextFor(*box, Json());
    for (const auto& [id, context] : box->contexts) reply.push_back(context->description);
  } else if (exchange.Matches("POST /contexts/*/restart")) {
    FindContext(*box, exchange.parts[0]).kernel = nullptr;
  } else if (exchange.Matches("DELETE /contexts/*")) {
    FindContext(*box, exchange.parts[0]);
    box->contexts.erase(exchange.parts[0]);
  } else {
    throw HttpError(404, "a sandbox of this node serves no such call.");
  }
  co_await exchange.Reply(200, reply);
}

}  // namespace splox::gateway::e2b
