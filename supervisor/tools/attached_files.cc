#include "supervisor/tools/attached_files.h"

#include <kj/encoding.h>

#include <nlohmann/json.hpp>

#include "base/descriptors.h"
#include "rpc/wire.h"
#include "supervisor/tools/native/worker_tool.h"

namespace splox {
namespace {

std::vector<Fd> ContentOfAttachment(std::string_view file) {
  const std::string_view data = MemberWord(file, "data");
  const kj::Array<kj::byte> bytes = kj::decodeBase64(kj::arrayPtr(data.data(), data.size()));
  std::vector<Fd> content;
  content.push_back(MakeMemoryFile("attachment", FromWire(capnp::Data::Reader(bytes))));
  return content;
}

}  // namespace

Task<void> PlaceAttachments(Run& run, std::string attachments) {
  if (attachments.empty()) co_return;
  const std::vector<std::string_view> files = ElementTexts(attachments);
  for (const std::string_view file : files) {
    const std::string path = ParseJson(MemberText(file, "path"));
    const Json arguments{{"path", path}, {"bytes", nullptr}, {"if_absent", true}};
    std::vector<Fd> content = ContentOfAttachment(file);
    const ToolResult result =
        co_await CallInWorker(run, "receive_file", arguments, std::move(content));
    if (!result.ok()) Fail("cannot write the attachment " + path + ": " + result.text);
  }
}

}  // namespace splox
