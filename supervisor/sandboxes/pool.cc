#include "supervisor/sandboxes/pool.h"

#include "base/clock.h"
#include "base/log.h"
#include "jail/host/command.h"
#include "supervisor/sandboxes/spec/prebuilt.h"
#include "supervisor/store/ids.h"

namespace splox {
namespace {

constexpr double kWarmUpSeconds = 10;

// After a jail is taken, the refill waits this long, so that a short command in that jail does not
// have to share the processor with the next build.
constexpr double kRefillDelaySeconds = 0.005;

}  // namespace

Task<void> WarmUp(jail::Jail& jail) {
  jail::Exec exec;
  exec.set_cwd("/");
  exec.set_capture_bytes(1);
  jail::Command command(jail, std::move(exec));
  co_await command.Wait(kWarmUpSeconds);
}

Pool::Pool(EventLoop& loop, const Config& config, JailBuilder& jails)
    : loop_(loop),
      jails_(jails),
      config_(config),
      default_spec_(Resolve({}, true, config)),
      stock_(*this, config.pool) {
  stock_.Add({default_spec_, ""}, /*pinned=*/true);
}

void Pool::Open() {
  open_ = true;
  ShelfFor(default_spec_, "");
  stock_.Refill();
}

void Pool::Rebuild() {
  default_spec_ = Resolve({}, true, config_);
  stock_.Reset(config_.pool);
  stock_.Add({default_spec_, ""}, /*pinned=*/true);
  Open();
}

std::optional<PooledJail> Pool::Take(const Spec& spec, const std::string& tenant) {
  if (!CanBePrebuilt(spec, PrebuiltKind::kPooled)) return std::nullopt;
  Shelf& shelf = ShelfFor(spec, tenant);
  stock_.Refill();
  std::optional<PooledJail> pooled = stock_.Take(shelf);
  if (pooled) taken_at_ = SteadySeconds();
  return pooled;
}

Pool::Shelf& Pool::ShelfFor(const Spec& spec, const std::string& tenant) {
  Shelf* found = stock_.Find([&](const PooledKind& kind) {
    return BuildsTheSame(kind.spec, spec, PrebuiltKind::kPooled) &&
           jails_.ShowsSameTools(kind.tenant, tenant);
  });
  Shelf& shelf = found != nullptr ? *found : stock_.Add({spec, tenant});
  stock_.Refresh(shelf, std::to_string(images::HostImage::Version()));
  return shelf;
}

Task<void> Pool::Build(std::shared_ptr<Shelf> shelf) {
  const double pause = taken_at_ + kRefillDelaySeconds - SteadySeconds();
  if (pause > 0) co_return co_await loop_.After(pause);
  const std::string id = NewSandboxId(), host = shelf->host;
  auto jail = co_await jails_.jailer().Launch(
      jails_.Plan(id, shelf->kind.spec, shelf->kind.tenant, /*pooled=*/true));
  co_await WarmUp(*jail);
  stock_.Put(*shelf, host, {id, kj::mv(jail)});
}

// The jails that are ready stay, and the next Take() tries again.
bool Pool::OnBuildFailure(Shelf& /*shelf*/, const std::string& cause) {
  log::Warning("cannot fill the warm pool: ", cause);
  return false;
}

kj::Promise<void> Pool::Close() {
  open_ = false;
  return stock_.Close();
}

}  // namespace splox
