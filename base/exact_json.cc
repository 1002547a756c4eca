#include "base/exact_json.h"

#include <vector>

namespace splox::exact {
namespace {

// nlohmann's own builder rounds large integers, has no depth limit, and searches an ordered object
// once for every key that it adds.
class Builder {
 public:
  Builder(Json& root, size_t max_depth) : root_(root), max_depth_(max_depth) {}

  bool null() { return Add(nullptr); }
  bool boolean(bool value) { return Add(value); }
  bool number_integer(int64_t value) { return Add(value); }
  bool number_unsigned(uint64_t value) { return Add(value); }
  bool number_float(double value, const std::string& text) {
    return Add(text.find_first_of(".eE") == std::string::npos ? Verbatim(text) : Json(value));
  }
  bool string(std::string& value) { return Add(std::move(value)); }
  bool binary(Json::binary_t&) { return false; }
  bool start_object(size_t) { return Open(Json::value_t::object); }
  bool start_array(size_t) { return Open(Json::value_t::array); }
  bool end_object() { return Close(); }
  bool end_array() { return Close(); }

  bool key(std::string& name) {
    open_.back()->get_ref<Json::object_t&>().emplace_back(std::move(name), nullptr);
    return true;
  }

  bool parse_error(size_t, const std::string&, const Json::exception& error) {
    // Leaves out the exception's id, and the quoted token, which can be as long as the input.
    std::string_view text = error.what();
    text.remove_prefix(text.find("] ") + 2);
    throw JsonError(std::string(text.substr(0, std::min(text.find("; last read"), size_t{200}))));
  }

 private:
  Json& Slot() {
    if (open_.empty()) return root_;
    Json& parent = *open_.back();
    return parent.is_array() ? parent.emplace_back() : parent.back();
  }

  bool Add(Json value) {
    Slot() = std::move(value);
    return true;
  }

  bool Open(Json::value_t type) {
    if (open_.size() == max_depth_) {
      throw JsonError("nested more than " + std::to_string(max_depth_) + " levels deep");
    }
    open_.push_back(&(Slot() = Json(type)));
    return true;
  }

  bool Close() {
    open_.pop_back();
    return true;
  }

  Json& root_;
  size_t max_depth_;
  std::vector<Json*> open_;
};

void Append(const Json& value, std::string& out) {
  if (value.is_binary()) {
    out.append(reinterpret_cast<const char*>(value.get_binary().data()), value.get_binary().size());
  } else if (value.is_structured()) {
    out += value.is_object() ? '{' : '[';
    for (auto item = value.begin(); item != value.end(); ++item) {
      if (item != value.begin()) out += ',';
      if (value.is_object()) {
        Append(item.key(), out);
        out += ':';
      }
      Append(*item, out);
    }
    out += value.is_object() ? '}' : ']';
  } else {
    out += value.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
}

}  // namespace

Json ParseJson(std::string_view text, size_t max_depth) {
  Json root;
  Builder builder(root, max_depth);
  Json::sax_parse(text, &builder);
  return root;
}

Json ParseJsonOrNull(std::string_view text) {
  try {
    return ParseJson(text);
  } catch (const JsonError&) {
    return nullptr;
  }
}

std::string DumpJson(const Json& value) {
  std::string out;
  Append(value, out);
  return out;
}

Json Verbatim(std::string_view text) {
  return Json::binary(std::vector<uint8_t>(text.begin(), text.end()));
}

const Json& Member(const Json& object, std::string_view key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

const std::string& TextMember(const Json& object, std::string_view key) {
  static const std::string kEmpty;
  const Json& member = Member(object, key);
  return member.is_string() ? member.get_ref<const std::string&>() : kEmpty;
}

}  // namespace splox::exact
