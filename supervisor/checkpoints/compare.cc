#include "supervisor/checkpoints/compare.h"

#include "rpc/wire.h"

namespace splox {
namespace {

kj::Promise<void> SendChanges(const images::Changes& changes, rpc::ChangeSink::Client& sink) {
  using Kind = rpc::Change::Kind;
  if (changes.list_size() == 0) return kj::READY_NOW;
  auto request = sink.takeRequest();
  auto list = request.initChanges(changes.list_size());
  for (size_t i = 0; const images::Changes::Change& change : changes.list()) {
    auto wire = list[i++];
    wire.setPath(AsData(change.path()));
    wire.setKind(!change.was_there() ? Kind::ADDED
                 : change.is_there() ? Kind::MODIFIED
                                     : Kind::DELETED);
    wire.setNote(AsText(ValidText(change.note())));
    wire.setPatch(AsData(change.patch()));
  }
  return request.send().ignoreResult();
}

}  // namespace

// Mounting writes to a disk, so a checkpoint itself is never mounted.
Task<ScratchJail::Ptr> DiskViews::CopyAndView(SandboxPtr sandbox, std::string disk,
                                              jail::IdRanges::Claim ids) {
  const auto copy = std::make_shared<DraftDisk>(disks_, DraftDisk::kScratch);
  auto copy_own = [sandbox, to = copy->name()] { return sandbox->disk().CopyTo(to); };
  auto copied =
      disk.empty() ? sandbox->disk().Use(copy_own) : disks_.Copy(disk, copy->name()).Promise();
  co_await copied;
  auto viewed = jails_.View(ScratchJails::Purpose::kCompare, images_.Get(sandbox->spec().image_id),
                            copy->name(), ids, copy, sandbox->spec().login);
  co_return co_await viewed;
}

kj::Promise<ScratchJail::Ptr> DiskViews::ViewCopy(SandboxPtr sandbox, std::string disk,
                                                  jail::IdRanges::Claim ids) {
  return loop_.RunToEnd<ScratchJail::Ptr>(
      CopyAndView(std::move(sandbox), std::move(disk), std::move(ids)));
}

Task<void> DiskViews::Compare(SandboxPtr sandbox, std::string from, std::string to,
                              rpc::DiffQuery::Reader query, rpc::ChangeSink::Client sink) {
  if (from == to) co_return;
  images::UnpackRequest request;
  request.set_step(images::UnpackRequest::COMPARE);
  request.set_patches(query.getPatches());
  if (query.getPath().size() > 0) {
    request.set_name(NormalTarget(FromWire(query.getPath()), sandbox->spec().login));
  }
  const Unpacker::Ptr unpacker = co_await unpackers_.Start(sandbox->tenant(), Fd(), Fd());
  auto before = ViewCopy(sandbox, from, unpacker->ids());
  auto after = ViewCopy(sandbox, to, unpacker->ids());
  std::vector<ScratchJail::Ptr> trees(2);
  trees[0] = co_await before;
  trees[1] = co_await after;
  auto send = [&sink](const images::UnpackReport& report) {
    return SendChanges(report.changes(), sink);
  };
  co_await unpacker->AskAbout(request, trees, send);
}

}  // namespace splox
