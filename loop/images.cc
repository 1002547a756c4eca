#include "loop/images.h"

#include <kj/encoding.h>

#include <algorithm>

#include "loop/history.h"
#include "loop/image_header.h"
#include "loop/image_scaler.h"
#include "loop/json.h"

namespace splox::loop {
namespace {

// Gemini takes requests of 20 MB, and Anthropic 100 images.
constexpr size_t kMostImageDataInARequest = 15'000'000;
constexpr size_t kMostImagesInARequest = 100;

// No provider takes a longer side.
constexpr uint32_t kLongestUnscaledSide = 8000;

// The file or URL that the call of `result` names, or else empty text.
std::string SourceOfImage(std::span<const Message> earlier, const Message& result) {
  for (auto message = earlier.rbegin(); message != earlier.rend(); ++message) {
    const auto call = std::ranges::find(message->calls, result.call_id, &Call::id);
    if (call == message->calls.end()) continue;
    const Json arguments = ParseJsonOrNull(call->arguments);
    return KeepBothEnds(TextMember(arguments, "path") + TextMember(arguments, "url"), 200);
  }
  return "";
}

std::string DescribeSides(const ImageHeader& header) {
  return std::to_string(header.width) + "x" + std::to_string(header.height) + " pixels";
}

// Makes the image acceptable, or else empties it. Returns its fate if the model should know that.
asio::awaitable<std::string> FitImage(Image& image) {
  const auto decoded = kj::decodeBase64(kj::arrayPtr(image.data.data(), image.data.size()));
  const std::string_view bytes(decoded.asChars().begin(), decoded.size());
  const std::optional<ImageHeader> header = ReadImageHeader(bytes);
  if (!header) {
    image.data.clear();
    co_return "is not shown: it is damaged, or is not a PNG, JPEG, GIF or WebP file.";
  }
  image.media_type = header->media_type;  // Providers refuse an image that has the wrong label.
  const uint32_t side = std::max(header->width, header->height);
  const bool is_heavy = bytes.size() > kMostImageFileBytes;
  // Gemini takes no GIF, and OpenAI none that is animated.
  if (side <= kLongestImageSide && !is_heavy && image.media_type != "image/gif") co_return "";

  const std::string scaled = co_await ScaleImage(std::string(bytes));
  const std::optional<ImageHeader> small = ReadImageHeader(scaled);
  if (small && scaled.size() <= kMostImageFileBytes) {
    image.media_type = small->media_type;
    image.data = kj::encodeBase64(kj::arrayPtr(scaled.data(), scaled.size()).asBytes()).cStr();
    if (side <= kLongestImageSide) co_return "";
    co_return "is scaled down from " + DescribeSides(*header) + " to " + DescribeSides(*small) +
        ". To see detail, look at a cropped copy.";
  }
  // The scaler reads no WebP. A provider may well take an image of this size as it is.
  if (side <= kLongestUnscaledSide && !is_heavy) co_return "";
  image.data.clear();
  co_return "is not shown: it has " + DescribeSides(*header) + " in " +
      std::to_string(bytes.size()) +
      " bytes, and could not be scaled. Make a PNG or JPEG copy of at most 2000x2000 pixels.";
}

size_t CountImagesThatFit(const std::vector<Message>& history) {
  size_t count = 0, bytes = 0;
  for (auto message = history.rbegin(); message != history.rend(); ++message) {
    for (auto image = message->images.rbegin(); image != message->images.rend(); ++image) {
      bytes += image->data.size();
      if (bytes > kMostImageDataInARequest || count == kMostImagesInARequest) return count;
      ++count;
    }
  }
  return count;
}

}  // namespace

size_t CountImages(std::span<const Message> messages) {
  size_t images = 0;
  for (const Message& message : messages) images += message.images.size();
  return images;
}

std::string ImageNote(std::span<const Message> history, size_t at, std::string_view fate) {
  const std::string source = SourceOfImage(history.first(at), history[at]);
  return "\n[An image " + (source.empty() ? "" : "from " + source + " ") + std::string(fate) + "]";
}

void EvictImages(std::vector<Message>& history, size_t most, std::string_view fate) {
  for (size_t at = history.size(); at-- > 0;) {
    Message& message = history[at];
    while (message.images.size() > most) {
      message.images.erase(message.images.begin());
      message.text += ImageNote(history, at, fate);
    }
    most -= message.images.size();
  }
}

asio::awaitable<bool> FitImages(std::vector<Message>& history) {
  bool has_changed = false;
  for (size_t at = 0; at < history.size(); ++at) {
    for (Image& image : history[at].images) {
      if (std::exchange(image.is_fitted, true)) continue;
      const std::pair before(image.media_type, image.data.size());
      const std::string fate = co_await FitImage(image);
      if (!fate.empty()) history[at].text += ImageNote(history, at, fate);
      has_changed |= !fate.empty() || before != std::pair(image.media_type, image.data.size());
    }
    std::erase_if(history[at].images, [](const Image& image) { return image.data.empty(); });
  }
  const size_t fitting = CountImagesThatFit(history);
  if (fitting == CountImages(history)) co_return has_changed;
  EvictImages(history, fitting, "is not shown, since a request has room only for the newer ones.");
  co_return true;
}

}  // namespace splox::loop
