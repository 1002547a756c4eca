#include "supervisor/runs/trace_export.h"

#include "base/clock.h"
#include "base/log.h"
#include "rpc/cancellation.h"
#include "rpc/wire.h"
#include "supervisor/store/unsent_traces.h"

namespace splox {
namespace {

constexpr const char* kForTraces[] = {"SSL_CERT_FILE", "SSL_CERT_DIR"};

// The runs that end within this time are sent together.
constexpr double kTraceBatchSeconds = 1;
constexpr double kTraceRestartSeconds = 1, kTraceDrainSeconds = 3, kTraceDrainGapSeconds = 0.01;
constexpr int64_t kTracesAtOnce = 64, kMostCountedTraces = 1000;
constexpr size_t kTracedEventsAtOnce = 256, kTracedBytesAtOnce = 1 << 20;

std::vector<std::string> ReadSomeEvents(Store& store, const std::string& run, uint64_t from) {
  std::vector<std::string> events;
  for (size_t bytes = 0; events.size() < kTracedEventsAtOnce && bytes < kTracedBytesAtOnce;
       ++from) {
    std::vector<std::string> next = store.Events(run, from, from + 1);
    if (next.empty()) break;
    bytes += events.emplace_back(std::move(next[0])).size();
  }
  return events;
}

void WriteEndedRun(const UnsentTrace& trace, rpc::EndedRun::Builder wire) {
  wire.setTicket(trace.ticket);
  wire.setId(AsText(trace.start.run));
  wire.setFirstEvent(trace.start.event);
  wire.setTenant(AsText(trace.tenant));
  wire.setRoot(AsText(trace.root.run));
  wire.setRootEvent(trace.root.event);
  wire.setParent(AsText(trace.parent.run));
  wire.setParentEvent(trace.parent.event);
  wire.setParentCall(AsText(trace.parent_call));
}

}  // namespace

class TraceExport::QueueServer final : public rpc::TraceQueue::Server {
 public:
  explicit QueueServer(TraceExport& owner) : owner_(owner) {}

 protected:
  kj::Promise<void> next(NextContext context) override {
    rpc::AllowCancellation(context);
    return Next(context);
  }
  Task<void> Next(NextContext context) {
    co_await owner_.WhenAnyHasEnded();
    auto read = [](Database& reader) { return UnsentTraces(reader).Ended(kTracesAtOnce); };
    const auto ended =
        co_await database().Read<std::vector<UnsentTrace>>(owner_.loop_, std::move(read));
    auto runs = context.getResults().initRuns(ended.size());
    for (size_t i = 0; i < ended.size(); ++i) WriteEndedRun(ended[i], runs[i]);
  }

  kj::Promise<void> events(EventsContext context) override {
    auto read = [run = FromWire(context.getParams().getRun()),
                 from = context.getParams().getFrom()](Store& reader) {
      return ReadSomeEvents(reader, run, from);
    };
    return owner_.store_.Read<std::vector<std::string>>(owner_.loop_, std::move(read))
        .then([context](const std::vector<std::string>& found) mutable {
          auto wire = context.getResults().initEvents(found.size());
          for (size_t i = 0; i < found.size(); ++i) wire.set(i, AsText(found[i]));
        });
  }

  kj::Promise<void> report(ReportContext context) override {
    return database().WhenWritable([this, context]() mutable {
      const auto report = context.getParams();
      owner_.sent_spans_ += report.getSentSpans();
      owner_.refused_spans_ += report.getRefusedSpans();
      if (report.getSentSpans() > 0 || report.getTrouble().size() > 0)
        owner_.NoteTrouble(FromWire(report.getTrouble()));
      if (report.getDone().size() == 0) return;
      database().Transact(Database::Commit::kWritten, [&] {
        for (const uint64_t ticket : report.getDone())
          UnsentTraces(database()).Remove(static_cast<int64_t>(ticket));
      });
    });
  }

 private:
  Database& database() { return owner_.store_.database(); }

  TraceExport& owner_;
};

TraceExport::TraceExport(EventLoop& loop, const Config& config, Store& store, jail::IdRanges& ids,
                         std::filesystem::path program)
    : loop_(loop),
      store_(store),
      config_(config.traces),
      node_name_(config.name),
      headers_(ReadTraceHeaders(config.traces)),
      child_(loop, ids, std::move(program), kForTraces) {
  child_.most_message_bytes = 1 << 30;  // One event can be very large.
}

Task<void> TraceExport::Keep() {
  for (;;) {
    try {
      co_await Export();
    } catch (const kj::Exception& failure) {
      NoteTrouble("the exporter has failed: " + ReasonOf(failure));
    }
    co_await loop_.After(kTraceRestartSeconds);
  }
}

kj::Promise<void> TraceExport::Export() {
  auto request = child_.Bootstrap().castAs<rpc::Gateway>().exportTracesRequest();
  auto settings = request.initSettings();
  settings.setEndpoint(AsText(config_.endpoint));
  settings.setServiceName(AsText(config_.service_name));
  settings.setNode(AsText(node_name_));
  settings.setIncludeContent(config_.include_content);
  auto headers = settings.initHeaders(headers_.size());
  for (size_t i = 0; const auto& [name, value] : headers_) {
    headers[i].setKey(AsText(name));
    headers[i++].setValue(AsText(value));
  }
  request.setQueue(kj::heap<QueueServer>(*this));
  return request.send().ignoreResult();
}

Task<void> TraceExport::WhenAnyHasEnded() {
  UnsentTraces queue(store_.database());
  if (queue.CountEnded(kTracesAtOnce) == kTracesAtOnce) co_return;
  do {
    auto hurried = kj::newPromiseAndFulfiller<void>();
    hurry_ = kj::mv(hurried.fulfiller);
    const double seconds = is_draining_ ? kTraceDrainGapSeconds : kTraceBatchSeconds;
    co_await loop_.Within(seconds, kj::mv(hurried.promise));
  } while (queue.CountEnded(1) == 0);
}

Task<void> TraceExport::Drain() {
  is_draining_ = true;
  if (hurry_.get() != nullptr) hurry_->fulfill();
  const double deadline = SteadySeconds() + kTraceDrainSeconds;
  while (trouble_.empty() && SteadySeconds() < deadline &&
         UnsentTraces(store_.database()).CountEnded(1) > 0) {
    co_await loop_.After(kTraceDrainGapSeconds);
  }
}

void TraceExport::NoteTrouble(const std::string& trouble) {
  if (std::exchange(trouble_, trouble) == trouble) return;
  if (trouble.empty()) return log::Info("sends traces to ", config_.endpoint, " again");
  log::Warning("cannot send traces to ", config_.endpoint, ": ", trouble);
}

void TraceExport::WriteStatus(rpc::TraceStatus::Builder status) {
  status.setEndpoint(AsText(config_.endpoint));
  status.setWaitingRuns(UnsentTraces(store_.database()).CountEnded(kMostCountedTraces));
  status.setSentSpans(sent_spans_);
  status.setRefusedSpans(refused_spans_);
  status.setTrouble(AsText(trouble_));
}

}  // namespace splox
