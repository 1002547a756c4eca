// What the memory package finds: notes, and an index of the chats that is made when it is searched.
#pragma once

#include <string>
#include <vector>

#include "supervisor/store/sqlite/database.h"

namespace splox {

struct Note {
  int64_t id;
  int64_t time;
  std::string text;
};

class Memories {
 public:
  explicit Memories(Database& database) : database_(database) {}

  // A scope is the set of notes and chats that a sandbox can search. Its name is one word for the
  // index: the sandbox's id, unless `shared` names a scope that several sandboxes use.
  static std::string Scope(const std::string& sandbox_id, const std::string& tenant,
                           const std::string& shared);

  // Takes out of the index what a rewind has undone, and adds what has been said since.
  Task<void> Update(EventLoop& loop, std::string scope);

  // These return JSON lists. `match` is an FTS5 query, and `pieces` a JSON list of substrings.
  // Their time grows with the scope, so they are for Database::Read.
  std::string Match(const std::string& scope, const std::string& match, int64_t limit);
  std::string Containing(const std::string& scope, const std::string& pieces, int64_t limit);
  std::string Chats(const std::string& scope, int64_t offset, int64_t limit);
  std::string Messages(const std::string& scope, const std::string& chat, int64_t offset,
                       int64_t limit);

  // Returns the note's id. If an earlier note has the same text, its id is returned instead.
  int64_t Save(const std::string& scope, const Note& note);
  bool Forget(const std::string& scope, int64_t id);
  std::vector<Note> Notes(const std::string& scope);  // Oldest first.
  void CopyNotes(const std::string& from, const std::string& to);

  // Deletes a scope. The work goes on even if the promise is dropped, and the promise never fails.
  kj::Promise<void> Drop(EventLoop& loop, const std::string& scope);

  // Call it only as the node starts, when no ephemeral sandbox has a scope.
  void DropThoseWithoutSandbox(EventLoop& loop);

 private:
  struct Lag {
    std::vector<std::string> undone;  // Runs that the index should no longer have.
    std::vector<std::string> behind;  // Runs with events that the index lacks.
  };

  Lag Survey(const std::string& scope);

  // These two do a little at a time, and return whether to go on.
  bool CatchUp(const std::string& scope, const std::string& run);
  bool DropSome(const std::string& scope);

  std::string List(const char* sql, std::initializer_list<Database::Value> values);

  Database& database_;
};

}  // namespace splox
