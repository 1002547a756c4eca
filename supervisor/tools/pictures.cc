#include "supervisor/tools/pictures.h"

namespace splox {

ToolResult WithoutPictures(Run& run, ToolResult result) {
  if (!result.ok() || !result.text.starts_with('{')) return result;
  const std::string_view caption = MemberText(result.text, "caption");
  if (!caption.starts_with('"')) return result;
  const std::string_view images = MemberText(result.text, "images");
  if (!images.starts_with('[')) return result;
  if (run.events() != nullptr) run.inbox().AddPictures(ElementTexts(images));
  return ToolResult::Value(std::string(caption));
}

ToolResult WithPictures(Run& run, ToolResult result) {
  std::string images;
  for (const std::string& picture : run.inbox().TakePictures()) {
    images.append(images.empty() ? "[" : ",").append(picture);
  }
  if (images.empty()) return result;
  result.shown = WithMember(result.shown.empty() ? "{}" : result.shown, "images", images + "]");
  return result;
}

}  // namespace splox
