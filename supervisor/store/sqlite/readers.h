// Read-only connections to a database, whose queries run on threads.
#pragma once

#include <list>
#include <vector>

#include "supervisor/store/sqlite/database.h"

namespace splox {

class Readers {
 public:
  explicit Readers(std::filesystem::path path);
  ~Readers() noexcept = default;

  // A few queries run at a time, and the others wait in order.
  kj::Promise<void> Run(EventLoop& loop, kj::Function<void(Database&)> query);

 private:
  struct Job {
    kj::Function<void(Database&)> query;
    kj::Own<kj::PromiseFulfiller<void>> done;
  };

  Task<void> Work(EventLoop& loop);

  const std::filesystem::path path_;
  std::vector<std::unique_ptr<Database>> idle_;  // Each is null until it is first used.
  std::list<Job> jobs_;
};

}  // namespace splox
