#include "supervisor/store/sqlite/readers.h"

#include <sqlite3.h>

namespace splox {

constexpr size_t kMostReaders = 4;

Readers::Readers(std::filesystem::path path) : path_(std::move(path)), idle_(kMostReaders) {}

kj::Promise<void> Readers::Run(EventLoop& loop, kj::Function<void(Database&)> query) {
  auto done = kj::newPromiseAndFulfiller<void>();
  jobs_.push_back({kj::mv(query), kj::mv(done.fulfiller)});
  if (!idle_.empty()) loop.Detach(Work(loop));
  return kj::mv(done.promise);
}

Task<void> Readers::Work(EventLoop& loop) {
  std::unique_ptr<Database> reader = std::move(idle_.back());
  idle_.pop_back();
  KJ_DEFER(idle_.push_back(std::move(reader)));
  while (!jobs_.empty()) {
    Job job = kj::mv(jobs_.front());
    jobs_.pop_front();
    if (!job.done->isWaiting()) continue;
    auto read = [this, &reader, &query = job.query] {
      if (!reader) reader.reset(new Database(path_, SQLITE_OPEN_READONLY));
      reader->Run("BEGIN");
      KJ_DEFER(reader->RollBack());
      query(*reader);
    };
    try {
      co_await loop.OnThread(std::move(read), WorkKind::kDatabase);
      job.done->fulfill();
    } catch (...) {
      const std::string failure = CurrentFailure();
      job.done->rejectIfThrows([&failure] { Fail(failure); });
    }
  }
}

}  // namespace splox
