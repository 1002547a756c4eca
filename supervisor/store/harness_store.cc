#include "supervisor/store/harness_store.h"

#include "base/errors.h"

namespace splox {
namespace {

constexpr size_t kLongestStoreKey = 1024;
constexpr size_t kLargestStoreValue = 256 << 10;
constexpr int64_t kMostStoreKeys = 1000;

}  // namespace

std::optional<std::string> HarnessStore::Get(const std::string& harness, const std::string& key) {
  std::optional<std::string> json;
  database_.Run("SELECT value FROM harness_store WHERE harness = ? AND key = ?", {harness, key},
                [&](auto& row) { json = row.Text(0); });
  return json;
}

void HarnessStore::Set(const std::string& harness, const std::string& key,
                       const std::string& json) {
  if (key.size() > kLongestStoreKey) Fail("a key of t.store is at most 1024 bytes.");
  if (json.size() > kLargestStoreValue) {
    Fail("a value of t.store is at most 256 KB of JSON, and this one is " +
         std::to_string(json.size()) + " bytes. Nothing was stored.");
  }
  int64_t others = 0;
  database_.Run("SELECT count(*) FROM harness_store WHERE harness = ? AND key != ?", {harness, key},
                [&](auto& row) { others = row.Integer(0); });
  if (others >= kMostStoreKeys) {
    Fail("a harness's t.store has at most 1000 keys. Set a key to None to remove it.");
  }
  database_.Run("INSERT OR REPLACE INTO harness_store VALUES (?, ?, ?)", {harness, key, json});
}

void HarnessStore::Remove(const std::string& harness, const std::string& key) {
  database_.Run("DELETE FROM harness_store WHERE harness = ? AND key = ?", {harness, key});
}

void HarnessStore::KeepAnswer(const std::string& sandbox_id, const std::string& key,
                              const KeptAnswer& answer) {
  database_.Run("INSERT OR REPLACE INTO hook_answers VALUES (?, ?, ?, ?)",
                {sandbox_id, key, answer.json, answer.time});
}

KeptAnswer HarnessStore::LastAnswer(const std::string& sandbox_id, const std::string& key) {
  KeptAnswer answer;
  database_.Run("SELECT answer, time FROM hook_answers WHERE sandbox_id = ? AND key = ?",
                {sandbox_id, key}, [&](auto& row) {
                  answer = {row.Text(0), row.Integer(1)};
                });
  return answer;
}

void HarnessStore::DropThoseWithoutSandbox() {
  database_.Run(
      "DELETE FROM harness_store WHERE harness GLOB 'sandbox-*' "
      "AND substr(harness, 9) NOT IN (SELECT id FROM sandboxes)");
  database_.Run("DELETE FROM hook_answers WHERE sandbox_id NOT IN (SELECT id FROM sandboxes)");
}

}  // namespace splox
