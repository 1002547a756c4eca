#include "supervisor/runs/attachments.h"

#include <kj/encoding.h>

#include <algorithm>
#include <climits>

#include "base/errors.h"
#include "base/image_type.h"
#include "base/json_text.h"
#include "base/random.h"
#include "base/wording.h"
#include "rpc/attachment_limits.h"
#include "rpc/wire.h"

namespace splox {
namespace {

std::string PathOfAttachment(const std::string& name, const jail::Login& login) {
  const auto is_bad = [](unsigned char c) { return c == '/' || iscntrl(c) != 0; };
  if (name.empty() || name == "." || name == ".." || name.size() > NAME_MAX ||
      std::ranges::any_of(name, is_bad)) {
    Fail(Quoted(name) +
         " cannot be the name of an attachment. A name has 1 to 255 bytes, and no \"/\" or "
         "control character.");
  }
  return login.home + "/attachments/" + RandomId(4) + "/" + name;
}

std::string EncodeAttachment(rpc::Attachment::Reader file, Sandbox& sandbox) {
  const std::string path =
      PathOfAttachment(sandbox.grants().secrets.RedactName(ValidText(FromWire(file.getName()))),
                       sandbox.spec().login);
  const char* media_type = ImageType(AsView(file.getBytes()));
  const std::string data = kj::str('"', kj::encodeBase64(file.getBytes()), '"').cStr();
  return ObjectText({{"path", EncodeJsonString(path)},
                     {"bytes", std::to_string(file.getBytes().size())},
                     {"media_type", media_type == nullptr ? "null" : EncodeJsonString(media_type)},
                     {"data", data}});
}

}  // namespace

std::string EncodeAttachments(capnp::List<rpc::Attachment>::Reader files, Sandbox& sandbox) {
  if (files.size() == 0) return "";
  if (files.size() > rpc::kMostAttachments) Fail(rpc::kAttachmentLimits);
  size_t bytes = 0;
  for (const auto file : files) bytes += file.getBytes().size();
  if (bytes > rpc::kMostAttachedBytes) Fail(rpc::kAttachmentLimits);
  std::string list;
  for (const auto file : files)
    list.append(list.empty() ? "[" : ",").append(EncodeAttachment(file, sandbox));
  return list + "]";
}

}  // namespace splox
