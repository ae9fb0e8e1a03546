// Owners for Slurm's locks, lists, bitmaps and strings, so that an exception or an early return
// leaks nothing and leaves no lock held.
#pragma once

#include <chrono>
#include <iterator>
#include <memory>
#include <string_view>

#include "host/slurm/slurm_headers.hpp"

namespace dovetail::host {

// Holds slurmctld's locks: ControllerLock lock({.job = WRITE_LOCK, .node = READ_LOCK});
class [[nodiscard]] ControllerLock {
 public:
  explicit ControllerLock(slurmctld_lock_t levels);
  ~ControllerLock();
  ControllerLock(const ControllerLock&) = delete;
  ControllerLock& operator=(const ControllerLock&) = delete;

  [[nodiscard]] std::chrono::steady_clock::duration held_for() const;
  // Of any thread, since this was last asked.
  static std::chrono::steady_clock::duration take_longest_hold();

 private:
  slurmctld_lock_t levels_;
  std::chrono::steady_clock::time_point since_;
};

// Holds the association manager's locks. Take it after a ControllerLock, never before one.
class [[nodiscard]] AssocLock {
 public:
  explicit AssocLock(assoc_mgr_lock_t levels) : levels_(levels) { assoc_mgr_lock(&levels_); }
  ~AssocLock() { assoc_mgr_unlock(&levels_); }
  AssocLock(const AssocLock&) = delete;
  AssocLock& operator=(const AssocLock&) = delete;

 private:
  assoc_mgr_lock_t levels_;
};

struct SlurmDeleter {
  void operator()(list_t* list) const { list_destroy(list); }
  void operator()(list_itr_t* iterator) const { list_iterator_destroy(iterator); }
};

struct BitmapDeleter {
  void operator()(bitstr_t* bits) const { slurm_bit_free(&bits); }
};

struct XFree {
  void operator()(void* memory) const { slurm_xfree(&memory); }
};

// Each takes over what a Slurm function returned, as in Bitmap nodes(bit_copy(avail_node_bitmap)).
// Pass get() to lend it to Slurm, and release() to give it away.
using Bitmap = std::unique_ptr<bitstr_t, BitmapDeleter>;
using OwnedList = std::unique_ptr<list_t, SlurmDeleter>;
template <typename T>
using XPtr = std::unique_ptr<T, XFree>;
using XString = XPtr<char>;

// A copy of `text` that Slurm can xfree.
inline XString make_xstring(std::string_view text) {
  XString copy(static_cast<char*>(xmalloc(text.size() + 1)));  // xmalloc fills with zeros
  text.copy(copy.get(), text.size());
  return copy;
}

// Slurm uses null for "no text".
inline std::string_view view(const char* text) { return text != nullptr ? text : ""; }

// The items of one of Slurm's lists, for a single pass. See each().
template <typename T>
class ListItems {
 public:
  class Iterator {
   public:
    explicit Iterator(list_itr_t* position) : position_(position) { ++*this; }
    T* operator*() const { return item_; }
    bool operator==(std::default_sentinel_t /*end*/) const { return item_ == nullptr; }
    Iterator& operator++() {
      item_ = position_ != nullptr ? static_cast<T*>(list_next(position_)) : nullptr;
      return *this;
    }

   private:
    list_itr_t* position_;
    T* item_ = nullptr;
  };

  explicit ListItems(list_t* list)
      : position_(list != nullptr ? list_iterator_create(list) : nullptr) {}
  Iterator begin() const { return Iterator(position_.get()); }
  std::default_sentinel_t end() const { return {}; }

 private:
  std::unique_ptr<list_itr_t, SlurmDeleter> position_;
};

// for (job_record_t* job : each<job_record_t>(job_list)) ... A null list is empty.
// The list must outlive the loop, and must not be inside a list_for_each of this thread.
template <typename T>
ListItems<T> each(list_t* list) {
  return ListItems<T>(list);
}

}  // namespace dovetail::host
