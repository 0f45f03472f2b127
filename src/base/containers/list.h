// A doubly linked list whose links lie in its elements, so that joining it never allocates.
#pragma once

namespace roceway {

// An element derives from one Link for each list that it can be on; `Tag` tells them apart.
template <typename Tag>
class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { unlink(); }

  [[nodiscard]] bool linked() const noexcept { return next_ != this; }
  void unlink() noexcept {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    next_ = previous_ = this;
  }

 private:
  template <typename, typename>
  friend class List;
  Link* next_ = this;
  Link* previous_ = this;
};

template <typename T, typename Tag = T>
class List {
 public:
  // The element that the iterator points at may leave the list during the loop; no other may.
  class Iterator {
   public:
    explicit Iterator(Link<Tag>* at) noexcept : at_{at}, next_{at->next_} {}
    T& operator*() const noexcept { return static_cast<T&>(*at_); }
    void operator++() noexcept { *this = Iterator{next_}; }
    bool operator!=(const Iterator& other) const noexcept { return at_ != other.at_; }

   private:
    Link<Tag>* at_;
    Link<Tag>* next_;
  };

  [[nodiscard]] bool empty() const noexcept { return !head_.linked(); }
  [[nodiscard]] T* front() const noexcept {
    return empty() ? nullptr : static_cast<T*>(head_.next_);
  }
  [[nodiscard]] T* back() const noexcept {
    return empty() ? nullptr : static_cast<T*>(head_.previous_);
  }
  // The element after `element`, or null.
  [[nodiscard]] T* after(const T& element) const noexcept {
    Link<Tag>* const next = static_cast<const Link<Tag>&>(element).next_;
    return next == &head_ ? nullptr : static_cast<T*>(next);
  }
  Iterator begin() noexcept { return Iterator{head_.next_}; }
  Iterator end() noexcept { return Iterator{&head_}; }

  // First takes `element` off the list of this tag that it is on, if any.
  void push_back(T& element) noexcept {
    Link<Tag>& link = element;
    link.unlink();
    link.previous_ = head_.previous_;
    link.next_ = &head_;
    head_.previous_->next_ = &link;
    head_.previous_ = &link;
  }
  // `element` is on no list of this tag, and `place` is on one.
  static void insert_before(T& place, T& element) noexcept {
    Link<Tag>& next = place;
    Link<Tag>& link = element;
    link.previous_ = next.previous_;
    link.next_ = &next;
    next.previous_->next_ = &link;
    next.previous_ = &link;
  }
  // As push_back(), but an element that is on a list of this tag stays where it is.
  void enlist(T& element) noexcept {
    if (!holds(element)) push_back(element);
  }
  T* pop_front() noexcept {
    T* const element = front();
    if (element != nullptr) remove(*element);
    return element;
  }
  // Moves all of `other` to the end of this list.
  void append(List& other) noexcept {
    if (other.empty()) return;
    Link<Tag>* const first = other.head_.next_;
    Link<Tag>* const last = other.head_.previous_;
    other.head_.next_ = other.head_.previous_ = &other.head_;
    first->previous_ = head_.previous_;
    head_.previous_->next_ = first;
    last->next_ = &head_;
    head_.previous_ = last;
  }
  static void remove(T& element) noexcept { static_cast<Link<Tag>&>(element).unlink(); }
  // Whether `element` is on any list of this tag.
  [[nodiscard]] static bool holds(const T& element) noexcept {
    return static_cast<const Link<Tag>&>(element).linked();
  }

 private:
  Link<Tag> head_;
};

}  // namespace roceway
