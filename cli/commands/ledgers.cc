// The commands `events` and `audit`.

#include "base/clock.h"
#include "base/parse_number.h"
#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/json_line.h"
#include "cli/node/connection.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

constexpr int64_t kDefaultEntries = 50;
constexpr size_t kWidestValue = 300;

std::string EntryLine(std::string_view json) {
  Json entry = Json::parse(json);
  const std::string stamp = IsoTimeInSeconds(entry.at("time").get<int64_t>());
  std::string line = DumpJson(entry.at("seq")) + "  " + stamp;
  for (const char* key : {"client", "action", "type", "sandbox"}) {
    if (entry.contains(key)) line += "  " + OneLine(entry[key].get<std::string>());
    entry.erase(key);
  }
  for (const auto& [key, value] : entry.items()) {
    const std::string text = value.is_string() ? value.get<std::string>() : DumpJson(value);
    if (key == "seq" || key == "time" || text.empty() || value.empty()) continue;
    line += "  " + OneLine(key) + "=" + OneLine(text, kWidestValue);
  }
  return line + "\n";
}

class EntryPrinter final : public rpc::EventSink::Server {
 public:
  explicit EntryPrinter(bool json) : json_(json) {}

  kj::Promise<void> WhenFailed() { return kj::mv(failed_.promise); }
  std::exception_ptr failure() const { return failure_; }

 private:
  kj::Promise<void> event(EventContext context) override {
    const std::string_view entry = AsView(context.getParams().getJson());
    try {
      if (!entry.empty()) Print(json_ ? Escape(entry) + "\n" : EntryLine(entry));
    } catch (...) {
      failure_ = std::current_exception();
      failed_.fulfiller->fulfill();
    }
    return kj::READY_NOW;
  }

  bool json_;
  std::exception_ptr failure_;
  kj::PromiseFulfillerPair<void> failed_ = kj::newPromiseAndFulfiller<void>();
};

int64_t ReadStart(const Arguments& arguments) {
  if (!arguments.Has("--from")) {
    return arguments.Has("--last") ? -int64_t{arguments.Count("--last")} : -kDefaultEntries;
  }
  if (arguments.Has("--last"))
    throw UsageError("--from and --last both say where to start. Keep one.");
  const std::string text = arguments.Text("--from");
  const int64_t from = ParseNumber<int64_t>(text).value_or(-1);
  if (from < 0) throw BadValue("--from", text, "an entry's number, or 0");
  return from;
}

template <typename Method>
int ShowLedger(const Arguments& arguments, Method method) {
  const int64_t from = ReadStart(arguments);
  Connection& connection = Connection::Reach(arguments);
  auto owned = kj::heap<EntryPrinter>(arguments.json());
  EntryPrinter& printer = *owned;
  rpc::EventSink::Client sink = kj::mv(owned);
  auto request = (connection.node().*method)(nullptr);
  request.getQuery().setFrom(from);
  request.getQuery().setWait(arguments.Has("--follow"));
  request.getQuery().setSandbox(arguments.Text("--sandbox"));
  request.setSink(sink);
  // An empty entry queues behind those that have arrived, so it returns once they are printed.
  auto printed = request.send().then([&sink](auto&&) { return sink.eventRequest().send(); });
  connection.Wait(printed.exclusiveJoin(printer.WhenFailed()));
  if (printer.failure()) std::rethrow_exception(printer.failure());
  return 0;
}

int ShowEvents(const Arguments& arguments) {
  return ShowLedger(arguments, &rpc::Node::Client::eventsRequest);
}

int ShowAudit(const Arguments& arguments) {
  return ShowLedger(arguments, &rpc::Node::Client::auditRequest);
}

constexpr Option kLedgerOptions[] = {
    {"-s,--sandbox", "NAME", "Only what concerns this sandbox"},
    {"--last", "N", "Start with the last N (default: 50)"},
    {"--from", "NUMBER", "Start at this entry; 0 for all"},
    {"-f,--follow", "", "Go on with new ones"},
};

}  // namespace

constexpr Command kEvents{
    .name = "events",
    .usage = "[OPTIONS]",
    .summary = "Show what has happened to sandboxes, runs and the node",
    .details = "With --json, each event is one line.",
    .example = "splox-node events --follow",
    .groups = {{"Options", kLedgerOptions}},
    .run = ShowEvents,
};

constexpr Command kAudit{
    .name = "audit",
    .usage = "[OPTIONS]",
    .summary = "Show who ran what, and why anything was refused",
    .details = "With --json, each entry is one line, and long values are shown whole.",
    .example = "splox-node audit -s dev --last 200",
    .groups = {{"Options", kLedgerOptions}},
    .run = ShowAudit,
};

}  // namespace splox::cli
