#include "loop/providers/catalogue.h"

#include <algorithm>

#include "base/ascii.h"

namespace splox::loop {
namespace {

struct CatalogueRow {
  const char* name;  // PROVIDER/MODEL, in lower case. The rows are sorted by it.
  uint64_t context_tokens;
  bool sees_images;
  Prices prices{};  // All zero if unknown.
  uint64_t long_request_tokens = 0;
  Prices long_request_prices{};
};

constexpr CatalogueRow kCatalogue[] = {
#include "loop/providers/catalogue_rows.inc"
};

// Only its maker runs a model whose name starts like this, so any other provider passes its
// requests on. The same is not true of a model with open weights.
constexpr std::pair<std::string_view, std::string_view> kClosedFamilies[] = {
    {"claude-", "anthropic"}, {"gemini-", "gemini"}, {"gpt-", "openai"}};

const CatalogueRow* FindCatalogueRow(std::string_view provider, std::string_view model) {
  const std::string name = std::string(provider).append("/").append(model);
  const auto name_of = [](const CatalogueRow& row) { return std::string_view(row.name); };
  const auto* row = std::ranges::lower_bound(kCatalogue, std::string_view(name), {}, name_of);
  return row != std::end(kCatalogue) && name == row->name ? row : nullptr;
}

// A router puts the maker before the name, and writes "claude-sonnet-5-5" as "claude-sonnet-5.5".
const CatalogueRow* FindAtMaker(std::string model) {
  model.erase(0, model.rfind('/') + 1);
  if (model.starts_with("claude-")) std::ranges::replace(model, '.', '-');
  for (const auto& [start, maker] : kClosedFamilies) {
    if (model.starts_with(start)) return FindCatalogueRow(maker, model);
  }
  return nullptr;
}

}  // namespace

ModelFacts LookUpInCatalogue(std::string_view provider, std::string_view model) {
  const std::string lower = Lowercase(model);
  const CatalogueRow* row = FindCatalogueRow(provider, lower);
  if (row == nullptr) row = FindAtMaker(lower);
  if (row == nullptr) return {};
  ModelFacts facts{.context_tokens = row->context_tokens, .sees_images = row->sees_images};
  if (row->prices.input > 0) facts.prices = row->prices;
  if (row->long_request_tokens > 0) {
    facts.long_requests = {row->long_request_tokens, row->long_request_prices};
  }
  return facts;
}

}  // namespace splox::loop
