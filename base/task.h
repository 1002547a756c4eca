// Coroutines on KJ's event loop, which Cap'n Proto 0.9 lacks.
#pragma once

#include <kj/async.h>

#include <coroutine>
#include <optional>
#include <type_traits>

namespace splox {

namespace coroutine {
template <typename T>
struct State;
}

// The result of a coroutine that has run up to its first co_await. Await it or convert it to a
// promise immediately, and only once. The coroutine continues while that promise is held. Dropping
// the promise destroys the frame, so a coroutine reacts to cancellation in its destructors.
//
// A Task cannot own the frame itself: g++ 12 crashes on a coroutine whose result has a destructor,
// if the coroutine has a variable whose destructor may throw, as most of KJ's may.
template <typename T>
struct [[nodiscard]] Task {
  using promise_type = coroutine::State<T>;

  kj::Promise<T> Promise() const {
    auto destroy = kj::defer([frame = frame] { frame.destroy(); });
    return frame.promise().Drive().attach(kj::mv(destroy));
  }
  operator kj::Promise<T>() const { return Promise(); }

  std::coroutine_handle<promise_type> frame;
};

namespace coroutine {

template <typename T>
struct Slot {
  void return_value(T result) { value.emplace(kj::mv(result)); }
  kj::Promise<T> Take() { return kj::mv(*value); }
  std::optional<T> value;
};

template <>
struct Slot<void> {
  void return_void() {}
  kj::Promise<void> Take() { return kj::READY_NOW; }
};

// Hands the awaited promise to the driver, which resumes the coroutine once it has settled. So no
// promise is ever destroyed from inside its own continuation.
template <typename T>
struct Awaiter {
  bool await_ready() { return false; }

  template <typename State>
  void await_suspend(std::coroutine_handle<State> frame) {
    // KJ keeps only a reference to a handler that is not moved in.
    auto fail = [this](kj::Exception&& exception) { failure.emplace(kj::mv(exception)); };
    if constexpr (std::is_void_v<T>) {
      frame.promise().awaited = promise.then([] {}, kj::mv(fail));
    } else {
      frame.promise().awaited =
          promise.then([this](T&& result) { slot.return_value(kj::mv(result)); }, kj::mv(fail));
    }
  }

  T await_resume() {
    if (failure) kj::throwFatalException(kj::mv(*failure));
    if constexpr (!std::is_void_v<T>) return kj::mv(*slot.value);
  }

  kj::Promise<T> promise;
  Slot<T> slot;
  std::optional<kj::Exception> failure;
};

template <typename T>
struct State : Slot<T> {
  using Frame = std::coroutine_handle<State>;

  Task<T> get_return_object() { return {Frame::from_promise(*this)}; }
  std::suspend_never initial_suspend() { return {}; }
  std::suspend_always final_suspend() noexcept { return {}; }

  void unhandled_exception() {
    KJ_IF_MAYBE (exception, kj::runCatchingExceptions([] { throw; })) {
      failure.emplace(kj::mv(*exception));
    }
  }

  template <typename U>
  Awaiter<U> await_transform(kj::Promise<U>& promise) {
    return {kj::mv(promise)};
  }
  template <typename U>
  Awaiter<U> await_transform(kj::Promise<U>&& promise) {
    return {kj::mv(promise)};
  }
  template <typename U>
  Awaiter<U> await_transform(Task<U> task) {
    return {task.Promise()};
  }

  kj::Promise<T> Drive() {
    if (failure) return kj::mv(*failure);
    if (Frame::from_promise(*this).done()) return this->Take();
    return awaited.then([this] {
      Frame::from_promise(*this).resume();
      return Drive();
    });
  }

  kj::Promise<void> awaited = nullptr;
  std::optional<kj::Exception> failure;
};

}  // namespace coroutine
}  // namespace splox
