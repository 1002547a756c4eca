#include "supervisor/sandboxes/turns.h"

#include "supervisor/sandboxes/sandbox.h"

namespace splox {

kj::Promise<void> Turns::Run(std::function<Task<void>()> operation) {
  const auto run = std::make_shared<decltype(operation)>(std::move(operation));
  auto done = last_.then([run] { return (*run)().Promise().attach(kj::cp(run)); }).fork();
  const auto settled = [&done] { return done.addBranch().catch_([](kj::Exception&&) {}); };
  last_ = settled();
  loop_.Detach(settled().attach(sandbox_.shared_from_this()));
  return done.addBranch();
}

}  // namespace splox
