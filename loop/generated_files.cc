#include "loop/generated_files.h"

#include "base/random.h"
#include "loop/events.h"
#include "loop/providers/media.h"

namespace splox::loop {
namespace {

// Returns the line that says where the file is.
asio::awaitable<std::string> SaveGeneratedFile(RunStore& store, const Media& media) {
  if (!media.url.empty()) co_return "Generated file: " + media.url;
  try {
    const MediaFile file = DecodeMedia(media);
    const std::string path = "~/media/reply-" + RandomId(6) + "." + file.extension;
    auto request = store.journal().saveFileRequest();
    request.setPath(AsText(path));
    request.setBytes(kj::arrayPtr(file.bytes.data(), file.bytes.size()).asBytes());
    co_await rpc::Await(request.send());
    co_return "Generated file: " + path;
  } catch (const kj::Exception& refusal) {
    store.Append(UnsavedMediaEvent(media));
    co_return "A generated file is only in the run's media.unsaved event, since it could not be "
              "saved: " + ReasonOf(refusal);
  }
}

}  // namespace

asio::awaitable<std::string> SaveGeneratedFiles(RunStore& store, Message& reply) {
  const std::vector<Media> generated = std::exchange(reply.media, {});
  const size_t written = reply.text.size();
  for (const Media& media : generated) {
    const std::string line = co_await SaveGeneratedFile(store, media);
    reply.text.append(reply.text.empty() ? "" : "\n\n").append(line);
  }
  co_return reply.text.substr(written);
}

}  // namespace splox::loop
