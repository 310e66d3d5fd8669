// Rebeca for C++17: a layer over rebeca.h that is only this header.
//
// It allocates nothing, throws nothing, and needs neither exceptions nor RTTI. What is not wrapped here
// is in rebeca.h, for which `get()` gives each handle. The rules at the top of that hold here too.
#ifndef REBECA_HPP
#define REBECA_HPP

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <new>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#ifdef __cpp_exceptions
#include <exception>
#endif

#include "rebeca.h"

namespace rebeca {

// --- Results and arguments

// What has come of a call. It is true for REBECA_OK.
class [[nodiscard]] status {
public:
    constexpr status(rebeca_status_t code = REBECA_OK) noexcept : code_(code) {}
    constexpr explicit operator bool() const noexcept { return code_ == REBECA_OK; }
    constexpr rebeca_status_t code() const noexcept { return code_; }
    const char *message() const noexcept { return rebeca_status_message(code_); }
    friend constexpr bool operator==(status a, status b) noexcept { return a.code_ == b.code_; }
    friend constexpr bool operator!=(status a, status b) noexcept { return a.code_ != b.code_; }

private:
    rebeca_status_t code_;
};

#ifdef REBECA_HAS_HOST
// The place and cause of this thread's last failure.
inline const char *last_error() noexcept { return rebeca_last_error(); }
#endif

// Borrows text that ends with a zero byte: a `const char *`, or whatever has `c_str()`.
class zstring {
public:
    constexpr zstring(const char *text = nullptr) noexcept : text_(text) {}
    template <class String, class = decltype(std::declval<const String &>().c_str())>
    zstring(const String &text) noexcept : text_(text.c_str()) {}
    constexpr operator const char *() const noexcept { return text_; }

private:
    const char *text_;
};

// Any duration, rounded up to milliseconds. One that is too long for that is `forever`.
class timeout {
public:
    template <class Rep, class Period>
    constexpr timeout(std::chrono::duration<Rep, Period> span) noexcept {
        using units = std::chrono::duration<std::int64_t, Period>;
        constexpr auto most = std::chrono::ceil<units>(std::chrono::milliseconds(REBECA_FOREVER)).count();
        using wide = std::common_type_t<Rep, std::int64_t>;
        if (!(span.count() > 0)) return;
        ms_ = static_cast<wide>(span.count()) >= static_cast<wide>(most)
                  ? REBECA_FOREVER
                  : static_cast<std::uint32_t>(std::chrono::ceil<std::chrono::milliseconds>(span).count());
    }
    constexpr std::uint32_t ms() const noexcept { return ms_; }

private:
    std::uint32_t ms_ = 0;
};

inline constexpr timeout no_wait = std::chrono::milliseconds::zero();
inline constexpr timeout forever = std::chrono::milliseconds::max();
// How long a hosted broker's calls wait unless they are told.
inline constexpr timeout usual_wait = std::chrono::seconds(5);

// Borrows any bytes, as a payload or a value.
struct bytes {
    const void *data = nullptr;
    std::size_t size = 0;

    constexpr bytes() noexcept = default;
    constexpr bytes(const void *start, std::size_t length) noexcept : data(start), size(length) {}
    constexpr explicit bytes(std::string_view text) noexcept : data(text.data()), size(text.size()) {}
    std::string_view view() const noexcept { return {static_cast<const char *>(data), size}; }
};

// A text of up to N bytes that lies in its struct, as the fields of components have to.
template <std::size_t N> class text {
public:
    constexpr text() noexcept = default;
    template <std::size_t M> constexpr text(const char (&literal)[M]) noexcept {
        static_assert(M <= N + 1, "the literal is too long");
        for (std::size_t at = 0; at < M; at++) chars_[at] = literal[at];
    }

    // False if it is too long, and then nothing has changed.
    [[nodiscard]] constexpr bool assign(std::string_view other) noexcept {
        if (other.size() > N) return false;
        for (std::size_t at = 0; at < other.size(); at++) chars_[at] = other[at];
        chars_[other.size()] = 0;
        return true;
    }
    constexpr const char *c_str() const noexcept { return chars_; }
    constexpr std::string_view view() const noexcept { return chars_; }
    constexpr operator std::string_view() const noexcept { return chars_; }

private:
    char chars_[N + 1] = {};
};

namespace detail {

template <class> inline constexpr bool never = false;

constexpr std::string_view view(rebeca_text_t text) noexcept { return {text.data, text.length}; }

template <class Struct> Struct sized() noexcept {
    Struct it{};
    it.size = sizeof it;
    return it;
}

struct pinned {
    pinned() = default;
    pinned(const pinned &) = delete;
    pinned &operator=(const pinned &) = delete;
};

} // namespace detail

// --- Notifications

// A boolean, a number, a text or bytes. It borrows the last two.
class value : public rebeca_value_t {
public:
    value(const rebeca_value_t &other) noexcept : rebeca_value_t(other) {}
    value(bytes given) noexcept : rebeca_value_t{REBECA_BYTES, {}} { as.bytes = {given.data, given.size}; }

    // An unsigned number past the largest integer is refused by the call that it is given to.
    template <class T, class = std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T> ||
                                                std::is_convertible_v<const T &, std::string_view>>>
    value(const T &given) noexcept : rebeca_value_t{} {
        if constexpr (std::is_same_v<T, bool>) {
            type = REBECA_BOOLEAN, as.boolean = given;
        } else if constexpr (std::is_floating_point_v<T>) {
            type = REBECA_DOUBLE, as.real = static_cast<double>(given);
        } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
            as.integer = static_cast<std::int64_t>(given);
            type = std::is_unsigned_v<T> && as.integer < 0 ? 0 : REBECA_INTEGER;
        } else {
            const std::string_view chars = given;
            type = REBECA_TEXT, as.text = {chars.data(), chars.size()};
        }
    }
};

// A named value, written as {"temp", 31.5}. It borrows its name.
struct attribute : rebeca_attribute_t {
    attribute(std::string_view called, rebeca::value given) noexcept
        : rebeca_attribute_t{{called.data(), called.size()}, given} {}
};

// Borrows items that lie in a row: a list in braces, an array, a vector.
template <class T> class list {
public:
    constexpr list() noexcept = default;
    constexpr list(const T *first, std::size_t count) noexcept : data_(first), size_(count) {}
    constexpr list(const std::initializer_list<T> &items) noexcept : list(items.begin(), items.size()) {}
    template <class Row, class = std::enable_if_t<
                             std::is_convertible_v<decltype(std::data(std::declval<const Row &>())), const T *>>>
    constexpr list(const Row &items) noexcept : list(std::data(items), std::size(items)) {}
    constexpr const T *begin() const noexcept { return data_; }
    constexpr const T *end() const noexcept { return data_ + size_; }
    constexpr std::size_t size() const noexcept { return size_; }

private:
    const T *data_ = nullptr;
    std::size_t size_ = 0;
};

static_assert(sizeof(attribute) == sizeof(rebeca_attribute_t) && sizeof(value) == sizeof(rebeca_value_t));

// Borrows a notification, for as long as its callback runs or its buffer is left alone.
class notification {
public:
    constexpr explicit notification(const rebeca_notification_t *raw) noexcept : raw_(raw) {}

    // T is bool, a number, std::string_view, bytes or value. There is none if the attribute is
    // missing, has another type, or is an integer that T cannot hold.
    template <class T> std::optional<T> get(zstring name) const noexcept {
        if constexpr (std::is_same_v<T, bool>) {
            if (bool it; !rebeca_get_boolean(raw_, name, &it)) return it;
        } else if constexpr (std::is_floating_point_v<T>) {
            if (double it; !rebeca_get_double(raw_, name, &it)) return static_cast<T>(it);
        } else if constexpr (std::is_integral_v<T>) {
            std::int64_t it;
            if (rebeca_get_integer(raw_, name, &it) || (std::is_unsigned_v<T> && it < 0)) return {};
            if (static_cast<std::int64_t>(static_cast<T>(it)) == it) return static_cast<T>(it);
        } else if constexpr (std::is_same_v<T, std::string_view>) {
            if (rebeca_text_t it; !rebeca_get_text(raw_, name, &it)) return detail::view(it);
        } else if constexpr (std::is_same_v<T, bytes>) {
            if (rebeca_bytes_t it; !rebeca_get_bytes(raw_, name, &it)) return bytes(it.data, it.length);
        } else if constexpr (std::is_same_v<T, value>) {
            if (rebeca_value_t it; !rebeca_get(raw_, name, &it)) return value(it);
        } else {
            static_assert(detail::never<T>, "no attribute has this type");
        }
        return {};
    }

    bytes payload() const noexcept { return {raw_->payload.data, raw_->payload.length}; }
    constexpr const rebeca_notification_t *get() const noexcept { return raw_; }
    constexpr const rebeca_notification_t *operator->() const noexcept { return raw_; }

private:
    const rebeca_notification_t *raw_;
};

// --- Callbacks

#ifdef __cpp_exceptions
// Is called, from inside `catch`, when a callback throws. If it returns, the broker goes on. Set it
// before a broker is opened. An exception in a component's handler is an abort instead.
inline void (*on_exception)() = [] { std::terminate(); };
#endif

namespace detail {

template <class Body> void guarded(Body &&body) noexcept {
#ifdef __cpp_exceptions
    try {
        body();
    } catch (...) {
        on_exception();
    }
#else
    body();
#endif
}

// Holds a function object in itself.
template <class Argument> class callback : pinned {
public:
    callback() = default;
    ~callback() { reset(); }

    template <class Function> void set(Function &&function) {
        using held = std::decay_t<Function>;
        static_assert(sizeof(held) <= sizeof room_ && alignof(held) <= alignof(std::max_align_t),
                      "a callback has the room of 8 pointers: capture by reference, or pass std::ref");
        reset();
        ::new (static_cast<void *>(room_)) held(std::forward<Function>(function));
        call_ = [](void *it, Argument argument) { (*static_cast<held *>(it))(argument); };
        destroy_ = [](void *it) { static_cast<held *>(it)->~held(); };
    }

    void reset() noexcept {
        if (destroy_) std::exchange(destroy_, nullptr)(room_);
    }

    void operator()(Argument argument) noexcept {
        if (destroy_) guarded([&] { call_(room_, argument); });
    }

private:
    alignas(std::max_align_t) unsigned char room_[8 * sizeof(void *)];
    void (*call_)(void *, Argument) = nullptr;
    void (*destroy_)(void *) = nullptr;
};

// A handle that says whether it could be made.
class handle : pinned {
public:
    explicit operator bool() const noexcept { return bool(status_); }
    rebeca::status status() const noexcept { return status_; }

protected:
    rebeca::status status_;
};

} // namespace detail

// --- Subscriptions

// A filter as text, with values for its %0, %1 and so on, or compiled. It borrows all of them.
class filter {
public:
    filter(rebeca_filter_t compiled) noexcept : compiled_(compiled) {}
    // An array from `rebeca compile`.
    template <std::size_t N> filter(const std::uint8_t (&code)[N]) noexcept : compiled_{code, N} {}

#ifdef REBECA_HAS_PARSER
    template <class Text, class = std::enable_if_t<std::is_convertible_v<const Text &, zstring>>>
    filter(const Text &source) noexcept : text_(zstring(source)) {}
    filter(zstring source, list<value> parameters) noexcept : text_(source), parameters_(parameters) {}
#endif

private:
    friend class subscription;

    rebeca_status_t subscribe(rebeca_t *broker, rebeca_notification_fn callback, void *user,
                              rebeca_subscription_t *id) const noexcept {
#ifdef REBECA_HAS_PARSER
        if (text_ && parameters_.size() == 0) return rebeca_subscribe(broker, text_, callback, user, id);
        if (text_) {
            unsigned char code[sizeof(void *) < 8 ? 256 : 4096];
            rebeca_filter_t bound;
            const rebeca_status_t status = rebeca_filter_compile(text_, parameters_.begin(), parameters_.size(),
                                                                 code, sizeof code, &bound, nullptr);
            return status ? status : rebeca_subscribe_compiled(broker, bound, callback, user, id);
        }
#endif
        return rebeca_subscribe_compiled(broker, compiled_, callback, user, id);
    }

    rebeca_filter_t compiled_ = {};
#ifdef REBECA_HAS_PARSER
    const char *text_ = nullptr;
    list<value> parameters_;
#endif
};

// Lasts until it is destroyed, which has to be before its broker is. It holds its callback, and so
// cannot be moved: make it in its place, from `broker::subscribe`.
class [[nodiscard]] subscription : public detail::handle {
public:
    template <class Function> subscription(rebeca_t *broker, const filter &wanted, Function &&function) : broker_(broker) {
        callback_.set(std::forward<Function>(function));
        status_ = wanted.subscribe(broker, &deliver, &callback_, &id_);
    }
    subscription(rebeca_t *broker, const filter &wanted) noexcept : broker_(broker) {
        status_ = wanted.subscribe(broker, nullptr, nullptr, &id_);
    }
    ~subscription() { end(); }

    // Unsubscribes. It may be called from the callback, which is kept until the destructor.
    void end() noexcept {
        if (id_) rebeca_unsubscribe(broker_, id_);
    }

    rebeca::status wait_in_force(timeout wait = usual_wait) const noexcept {
        return status_ ? rebeca_wait_in_force(broker_, id_, wait.ms()) : status_;
    }

    // For one without a callback: moves the next notification into `buffer`. Unless `why` is null, it
    // is told why there is none.
    template <std::size_t N>
    std::optional<notification> receive(char (&buffer)[N], timeout wait = usual_wait,
                                        rebeca::status *why = nullptr) const noexcept {
        const rebeca_notification_t *next;
        const rebeca::status got = rebeca_receive(broker_, id_, buffer, N, nullptr, &next, wait.ms());
        if (why) *why = got;
        return got ? std::optional(notification(next)) : std::nullopt;
    }

    rebeca_subscription_t get() const noexcept { return id_; }

private:
    static void deliver(rebeca_t *, const rebeca_notification_t *raw, void *user) noexcept {
        (*static_cast<detail::callback<notification> *>(user))(notification(raw));
    }

    rebeca_t *broker_;
    rebeca_subscription_t id_ = 0;
    detail::callback<notification> callback_;
};

// --- Brokers

// The fields of rebeca_options_t, with their defaults.
struct options : rebeca_options_t {
    options() noexcept : rebeca_options_t(detail::sized<rebeca_options_t>()) {}
    static options transit() noexcept {
        options it;
        it.role = REBECA_TRANSIT;
        return it;
    }
};

// Is open from its constructor to its destructor. If it could not be opened it is false, and all its
// calls fail. `on_event` takes a `const rebeca_event_t &`, in the place of the options' callback.
class broker : public detail::handle {
public:
#ifdef REBECA_HAS_HOST
    // A hosted one.
    explicit broker(const options &given = {}) noexcept { status_ = rebeca_open(&given, &raw_); }
    template <class Function> broker(options given, Function &&on_event) {
        status_ = rebeca_open(&with_events(given, std::forward<Function>(on_event)), &raw_);
    }

    rebeca::status connect(zstring url = {}, timeout wait = usual_wait) noexcept {
        return rebeca_connect(raw_, url, wait.ms());
    }
    rebeca::status listen(zstring url = {}, std::uint16_t *port = nullptr) noexcept {
        return rebeca_listen(raw_, url, port);
    }
#endif

    // A bare one, in an array of bytes that outlasts it.
    template <class Byte, std::size_t N>
    broker(const options &given, Byte (&memory)[N], std::uint32_t now_ms) noexcept {
        status_ = rebeca_init(&given, memory, sizeof memory, nullptr, now_ms, &raw_);
    }
    template <class Byte, std::size_t N, class Function>
    broker(options given, Byte (&memory)[N], std::uint32_t now_ms, Function &&on_event) {
        with_events(given, std::forward<Function>(on_event));
        status_ = rebeca_init(&given, memory, sizeof memory, nullptr, now_ms, &raw_);
    }

    ~broker() { rebeca_close(raw_); }

    rebeca::status publish(list<attribute> attributes, bytes payload = {}, timeout wait = usual_wait) noexcept {
        return rebeca_publish(raw_, attributes.begin(), attributes.size(), payload.data, payload.size, wait.ms());
    }
    rebeca::status publish(list<attribute> attributes, bytes payload, rebeca_publish_options_t how,
                           timeout wait = usual_wait) noexcept {
        how.size = sizeof how;
        return rebeca_publish_with(raw_, attributes.begin(), attributes.size(), payload.data, payload.size, &how,
                                   wait.ms());
    }
    rebeca::status flush(timeout wait = usual_wait) noexcept { return rebeca_flush(raw_, wait.ms()); }

    // False only if it is known that nobody does.
    bool wants(list<attribute> attributes) noexcept {
        bool answer;
        return rebeca_wants(raw_, attributes.begin(), attributes.size(), &answer) || answer;
    }

    // `function` takes a `notification`. Without one, the subscription is read by `receive`.
    template <class Function> subscription subscribe(const filter &wanted, Function &&function) {
        return {raw_, wanted, std::forward<Function>(function)};
    }
    subscription subscribe(const filter &wanted) noexcept { return {raw_, wanted}; }

    // For a bare broker, or one with REBECA_OPTION_NO_THREADS.
    rebeca::status process(timeout wait = no_wait) noexcept { return rebeca_process(raw_, wait.ms()); }
    rebeca::status set_time(std::uint32_t now_ms) noexcept { return rebeca_set_time(raw_, now_ms); }

    rebeca_t *get() const noexcept { return raw_; }

private:
    // The lock callbacks share `user` with that for events.
    template <class Function> options &with_events(options &given, Function &&on_event) {
        on_event_.set(std::forward<Function>(on_event));
        lock_ = given.lock, unlock_ = given.unlock, user_ = std::exchange(given.user, this);
        given.on_event = [](rebeca_t *, const rebeca_event_t *event, void *it) { of(it).on_event_(*event); };
        if (lock_) given.lock = [](void *it) { of(it).lock_(of(it).user_); };
        if (unlock_) given.unlock = [](void *it) { of(it).unlock_(of(it).user_); };
        return given;
    }
    static broker &of(void *user) noexcept { return *static_cast<broker *>(user); }

    rebeca_t *raw_ = nullptr;
    detail::callback<const rebeca_event_t &> on_event_;
    rebeca_lock_fn lock_ = nullptr, unlock_ = nullptr;
    void *user_ = nullptr;
};

#ifdef REBECA_HAS_COMPONENTS

// --- Components

// Why a handler is called. It lasts until that returns.
class occasion {
public:
    constexpr explicit occasion(const rebeca_occasion_t *raw) noexcept : raw_(raw) {}

    // Once the handler returns, the fields are as they were, and no further handler is called.
    void abort(zstring reason = {}) const noexcept { rebeca_occasion_abort(raw_, reason); }

    std::string_view component() const noexcept { return detail::view(raw_->component); }
    std::string_view scope() const noexcept { return detail::view(raw_->scope); }
    std::string_view port() const noexcept { return detail::view(raw_->port); }
    std::string_view member() const noexcept { return detail::view(raw_->member); }
    // What an in-port has received, or the attributes of a member.
    std::optional<rebeca::notification> notification() const noexcept {
        return raw_->notification ? std::optional(rebeca::notification(raw_->notification)) : std::nullopt;
    }
    constexpr const rebeca_occasion_t *operator->() const noexcept { return raw_; }

private:
    const rebeca_occasion_t *raw_;
};

namespace detail {

template <class> inline constexpr bool is_text = false;
template <std::size_t N> inline constexpr bool is_text<char[N]> = true;
template <std::size_t N> inline constexpr bool is_text<std::array<char, N>> = true;
template <std::size_t N> inline constexpr bool is_text<text<N>> = true;

template <class Member> constexpr std::uint32_t kind_of() noexcept {
    static_assert(std::is_trivially_copyable_v<Member> && !std::is_pointer_v<Member> &&
                      !std::is_const_v<Member> && !std::is_same_v<Member, std::string_view>,
                  "a field holds its value in itself and can be written: use rebeca::text<N> for a string");
    if constexpr (std::is_same_v<Member, bool>) return REBECA_FIELD_BOOLEAN;
    else if constexpr (std::is_enum_v<Member>) return kind_of<std::underlying_type_t<Member>>();
    else if constexpr (std::is_floating_point_v<Member>) return REBECA_FIELD_REAL;
    else if constexpr (std::is_signed_v<Member>) return REBECA_FIELD_SIGNED;
    else if constexpr (std::is_unsigned_v<Member>) return REBECA_FIELD_UNSIGNED;
    else return is_text<Member> ? REBECA_FIELD_TEXT : REBECA_FIELD_BYTES;
}

// Calls a member function of T or a function that takes a T, with the occasion if it takes that too.
template <class T, class Function> void handle_with(Function &function, T &state, occasion why) {
    if constexpr (!std::is_member_function_pointer_v<Function>) {
        if constexpr (std::is_invocable_v<Function &, T &, occasion>) function(state, why);
        else function(state);
    } else if constexpr (std::is_invocable_v<Function, T &, occasion>) {
        (state.*function)(why);
    } else {
        (state.*function)();
    }
}

template <class T, class Function> void handler(void *state, const rebeca_occasion_t *raw) noexcept {
    Function &function = *static_cast<Function *>(raw->user);
#ifdef __cpp_exceptions
    try {
        handle_with(function, *static_cast<T *>(state), occasion(raw));
    } catch (const std::exception &thrown) {
        rebeca_occasion_abort(raw, thrown.what());
    } catch (...) {
        rebeca_occasion_abort(raw, "an exception");
    }
#else
    handle_with(function, *static_cast<T *>(state), occasion(raw));
#endif
}

// Up to N items. Past that it is full, and gives one that counts for nothing.
template <class Item, std::size_t N> struct table {
    Item items[N + 1] = {};
    std::size_t count = 0;
    bool is_full = false;

    Item &add(const Item &item) noexcept {
        is_full = is_full || count == N;
        return items[is_full ? N : count++] = item;
    }
    template <class Other> const Item *add_all(list<Other> all) noexcept {
        const Item *first = items + count;
        for (const Other &item : all) add(item);
        return first;
    }
};

} // namespace detail

// A member of T, under the name of an attribute if it is given one.
template <class T> struct binding {
    const char *name;
    rebeca_field_t field;

    template <class Member, class Base>
    binding(const char *attribute, Member Base::*member) noexcept
        : name(attribute), field{attribute, detail::kind_of<Member>(), 0, sizeof(Member)} {
        union unmade {
            char first;
            T object;
            unmade() {}
            ~unmade() {}
        } it;
        Member T::*own = member;
        field.offset = static_cast<std::size_t>(reinterpret_cast<const char *>(&(it.object.*own)) - &it.first);
    }
    template <class Member, class Base> binding(Member Base::*member) noexcept : binding(nullptr, member) {}
};

// Describes the struct or class T to a container. It has room for N fields, handlers and half as many
// ports, borrows the texts that it is given, and has to outlast the deployments that use it.
template <class T, std::size_t N = 16> class component_class : detail::pinned {
public:
    using members = list<binding<T>>;

    class port_options {
    public:
        // %0, %1 and so on stand for the members, which the filter then follows.
        port_options filter(const char *source, members parameters = {}) const noexcept {
            raw_.filter = source, raw_.parameters = class_.write(parameters, false);
            return *this;
        }
        // A text that prevails over that while it holds a valid filter.
        port_options filter(binding<T> field) const noexcept { return raw_.filter_field = class_.name_of(field), *this; }
        port_options always() const noexcept { return raw_.flags |= REBECA_PORT_PUBLISH_ALWAYS, *this; }

        component_class &class_;
        rebeca_port_t &raw_;
    };

    class handler_options {
    public:
        handler_options priority(std::int32_t given) const noexcept { return raw_.priority = given, *this; }
        handler_options on_change() const noexcept { return raw_.flags |= REBECA_HANDLER_ON_CHANGE, *this; }

        rebeca_handler_t &raw_;
    };

    // Each of the three filters is a text, a text member that prevails over that, or both in two calls.
    class scope_options {
    public:
        scope_options selector(const char *source) const noexcept { return raw_.selector = source, *this; }
        scope_options in(const char *source) const noexcept { return raw_.in = source, *this; }
        scope_options out(const char *source) const noexcept { return raw_.out = source, *this; }
        scope_options selector(binding<T> it) const noexcept { return raw_.selector_field = class_.name_of(it), *this; }
        scope_options in(binding<T> it) const noexcept { return raw_.in_field = class_.name_of(it), *this; }
        scope_options out(binding<T> it) const noexcept { return raw_.out_field = class_.name_of(it), *this; }
        scope_options parameters(members all) const noexcept { return raw_.parameters = class_.write(all, false), *this; }
        scope_options attributes(members all) const noexcept { return raw_.attributes = class_.write(all, true), *this; }
        scope_options subscopes(const char *classes) const noexcept { return raw_.subscopes = classes, *this; }
        scope_options group_by(const char *attribute, const char *group_class = nullptr) const noexcept {
            return raw_.group_by = attribute, raw_.group_class = group_class, *this;
        }

        component_class &class_;
        rebeca_class_scope_t &raw_;
    };

    explicit component_class(const char *name) noexcept : raw_(detail::sized<rebeca_class_t>()) {
        static_assert(alignof(T) <= 16, "a container aligns a component to 16 bytes");
        raw_.name = name, raw_.state_bytes = sizeof(T);
        raw_.fields = fields_.items, raw_.ports = ports_.items, raw_.handlers = handlers_.items;
        if constexpr (std::is_default_constructible_v<T>) {
            add(REBECA_ON_CREATE, [](T &place) { ::new (static_cast<void *>(&place)) T(); });
            add(REBECA_ON_DESTROY, [](T &it) { it.~T(); });
        }
    }
    // `describe` is given the class, and makes the calls below.
    template <class Function> component_class(const char *name, Function &&describe) : component_class(name) {
        describe(*this);
    }

    // Lets settings set a member by this name, and an abort restore it. Those of ports are fields already.
    template <class Member, class Base> void field(const char *name, Member Base::*member) noexcept {
        name_of({name, member});
    }

    port_options in(const char *name, members all) noexcept { return add(REBECA_PORT_IN, name, all); }
    port_options out(const char *name, members all) noexcept { return add(REBECA_PORT_OUT, name, all); }
    port_options context(const char *name, members all) noexcept { return add(REBECA_PORT_CONTEXT, name, all); }

    // A handler is a member function of T, or a function that takes a T &. Either may also take an
    // `occasion`. This one is for the ports in a list such as "a, b", or without one for every in-port.
    template <class Function> handler_options on(const char *ports, Function function) noexcept {
        const handler_options it = add(REBECA_ON_PORT, function);
        return it.raw_.ports = ports, it;
    }
    template <class Function> handler_options on(Function function) noexcept { return on(nullptr, function); }
    template <class Function> handler_options every(timeout period, Function function) noexcept {
        const handler_options it = add(REBECA_ON_TIMER, function);
        return it.raw_.period_ms = period.ms(), it;
    }
    // The period is an unsigned member, in milliseconds.
    template <class Function> handler_options every(binding<T> period, Function function) noexcept {
        const handler_options it = add(REBECA_ON_TIMER, function);
        return it.raw_.period_field = name_of(period), it;
    }
    template <class Function> handler_options on_init(Function it) noexcept { return add(REBECA_ON_INIT, it); }
    template <class Function> handler_options on_activate(Function it) noexcept { return add(REBECA_ON_ACTIVATE, it); }
    template <class Function> handler_options on_passivate(Function it) noexcept { return add(REBECA_ON_PASSIVATE, it); }
    template <class Function> handler_options on_exit(Function it) noexcept { return add(REBECA_ON_EXIT, it); }
    template <class Function> handler_options on_join(Function it) noexcept { return add(REBECA_ON_JOIN, it); }
    template <class Function> handler_options on_leave(Function it) noexcept { return add(REBECA_ON_LEAVE, it); }

    scope_options scope(const char *name = nullptr) noexcept {
        scope_.name = name, raw_.scope = &scope_;
        return {*this, scope_};
    }

    // Null if N is too small.
    const rebeca_class_t *get() const noexcept {
        const bool is_full = fields_.is_full || ports_.is_full || handlers_.is_full || names_.is_full;
        return is_full ? nullptr : &raw_;
    }

private:
    // A member goes by the name that it is first given, unless another has that.
    const char *name_of(binding<T> member) noexcept {
        const char *other_name = nullptr;
        bool is_taken = !member.name;
        for (const rebeca_field_t &known : list<rebeca_field_t>(fields_.items, fields_.count)) {
            const bool is_same = known.offset == member.field.offset && known.length == member.field.length;
            const bool is_named_so = member.name && std::string_view(known.name) == member.name;
            if (is_same && is_named_so) return known.name;
            if (is_same) other_name = known.name;
            is_taken = is_taken || is_named_so;
        }
        if (is_taken && other_name) return other_name;
        if (is_taken) {
            member.field.name = names_.items + names_.count;
            for (std::size_t rest = fields_.count + 1; rest > 0; rest /= 10) names_.add(static_cast<char>('0' + rest % 10));
            names_.add('#'), names_.add(0);
        }
        fields_.add(member.field), raw_.field_count = fields_.count;
        return member.field.name;
    }

    // The list that rebeca.h takes. Made-up names lie in the same row, so all are there before it starts.
    const char *write(members all, bool has_attributes) noexcept {
        for (const binding<T> &member : all) name_of(member);
        const char *start = names_.items + names_.count;
        for (const binding<T> &member : all) {
            if (fields_.is_full || names_.is_full) break;
            const std::string_view field = name_of(member), attribute = member.name ? member.name : "";
            if (has_attributes && attribute != field) names_.add_all(list<char>(attribute)), names_.add('=');
            names_.add_all(list<char>(field)), names_.add(',');
        }
        names_.add(0);
        return start;
    }

    port_options add(std::uint32_t kind, const char *name, members all) noexcept {
        rebeca_port_t &port = ports_.add(detail::sized<rebeca_port_t>());
        port.kind = kind, port.name = name, port.attributes = write(all, true), raw_.port_count = ports_.count;
        return {*this, port};
    }

    template <class Function> handler_options add(std::uint32_t on, Function function) noexcept {
        static_assert(sizeof function <= sizeof(room) && alignof(Function) <= alignof(room) &&
                          std::is_trivially_destructible_v<Function>,
                      "a handler may capture two references at most");
        rebeca_handler_t &handler = handlers_.add(detail::sized<rebeca_handler_t>());
        handler.user = ::new (static_cast<void *>(&functions_[&handler - handlers_.items])) Function(function);
        handler.on = on, handler.call = &detail::handler<T, Function>, raw_.handler_count = handlers_.count;
        return {handler};
    }

    struct room {
        void *words[2];
    };

    rebeca_class_t raw_;
    rebeca_class_scope_t scope_ = detail::sized<rebeca_class_scope_t>();
    detail::table<rebeca_field_t, N> fields_;
    detail::table<rebeca_port_t, (N + 1) / 2> ports_;
    detail::table<rebeca_handler_t, N + 2> handlers_;
    room functions_[N + 3];
    detail::table<char, 24 * N> names_;
};

// Components on a broker, from `deploy` until it is destroyed, which has to be before that broker is. It
// has room for N of each thing that it is given, and borrows their texts and structs.
template <std::size_t N = 8> class container : detail::pinned {
public:
    explicit container(broker &on) noexcept : broker_(on.get()) {}
    // For a bare broker, with an array of bytes that outlasts it.
    template <class Byte, std::size_t Size> container(broker &on, Byte (&memory)[Size]) noexcept : container(on) {
        raw_.memory = memory, raw_.memory_bytes = sizeof memory;
    }
    ~container() {
        if (is_deployed_) rebeca_undeploy(broker_);
    }

    // Lets a file, a group or a subscope name these classes, which may also be of C.
    template <class... Classes> void know(const Classes &...classes) noexcept { (learn(classes), ...); }

    // A component, whose struct the container makes. The result's fields may be changed until `deploy`.
    template <class Class>
    rebeca_instance_t &add(const char *name, const Class &of, list<const char *> scopes = {},
                           list<attribute> attributes = {}) noexcept {
        rebeca_instance_t &it = instances_.add(detail::sized<rebeca_instance_t>());
        it.name = name, it.class_name = learn(of);
        it.scopes = paths_.add_all(scopes), it.scope_count = scopes.size();
        it.attributes = attributes_.add_all(attributes), it.attribute_count = attributes.size();
        return it;
    }
    // One whose struct is the program's.
    template <class T, std::size_t M>
    rebeca_instance_t &add(const char *name, const component_class<T, M> &of, T &state,
                           list<const char *> scopes = {}, list<attribute> attributes = {}) noexcept {
        rebeca_instance_t &it = add(name, of, scopes, attributes);
        return it.state = &state, it;
    }
    // One that runs on another node.
    void add_remote(const char *name, const char *class_name, const char *node) noexcept {
        rebeca_instance_t &it = instances_.add(detail::sized<rebeca_instance_t>());
        it.name = name, it.class_name = class_name, it.node = node;
    }

    rebeca_placed_scope_t &scope(const char *path, list<attribute> attributes = {}) noexcept {
        rebeca_placed_scope_t &it = scopes_.add(detail::sized<rebeca_placed_scope_t>());
        it.path = path, it.attributes = attributes_.add_all(attributes), it.attribute_count = attributes.size();
        return it;
    }

    // A port is "component.port", and `rename` is a list such as "article = item, price = value".
    rebeca_flow_t &connect(const char *from, const char *to, const char *rename = nullptr) noexcept {
        rebeca_flow_t &it = flows_.add(detail::sized<rebeca_flow_t>());
        return it.from = from, it.to = to, it.rename = rename, it;
    }
    rebeca_flow_t &subscribe(const char *to, const char *filter, const char *rename = nullptr) noexcept {
        rebeca_flow_t &it = connect(nullptr, to, rename);
        return it.filter = filter, it;
    }
    rebeca_flow_t &advertise(const char *from, list<attribute> added, const char *rename = nullptr) noexcept {
        rebeca_flow_t &it = connect(from, nullptr, rename);
        return it.set = attributes_.add_all(added), it.set_count = added.size(), it;
    }

    void set(std::string_view pattern, value first) noexcept { settings_.add(attribute(pattern, first)); }

    // `function` takes a `const rebeca_problem_t &`. Set it before `deploy`.
    template <class Function> void on_problem(Function &&function) { on_problem_.set(std::forward<Function>(function)); }

    // For `node`, `max_rounds` and `max_created`.
    rebeca_deployment_t *operator->() noexcept { return &raw_; }

    // Starts what was added, or what a file says. REBECA_BUFFER_TOO_SMALL is also for an N that is too
    // small, here or in a class.
    status deploy(zstring file = {}) noexcept {
        if (is_short_ || classes_.is_full || instances_.is_full || scopes_.is_full || flows_.is_full ||
            settings_.is_full || attributes_.is_full || paths_.is_full) {
            return REBECA_BUFFER_TOO_SMALL;
        }
        raw_.file = file, raw_.user = &on_problem_;
        raw_.classes = classes_.items, raw_.class_count = classes_.count;
        raw_.instances = instances_.items, raw_.instance_count = instances_.count;
        raw_.scopes = scopes_.items, raw_.scope_count = scopes_.count;
        raw_.flows = flows_.items, raw_.flow_count = flows_.count;
        raw_.settings = settings_.items, raw_.setting_count = settings_.count;
        raw_.on_problem = [](const rebeca_problem_t *it, void *user) { (*static_cast<decltype(on_problem_) *>(user))(*it); };
        const status deployed = rebeca_deploy(broker_, &raw_, nullptr);
        is_deployed_ = is_deployed_ || deployed;
        return deployed;
    }

    status wait_deployed(timeout wait = usual_wait) noexcept { return rebeca_wait_deployed(broker_, wait.ms()); }
    // One component, or all.
    status activate(zstring name = {}) noexcept { return rebeca_activate(broker_, name); }
    status passivate(zstring name = {}) noexcept { return rebeca_passivate(broker_, name); }

    // Runs a function as a handler of a component, whose class has to be one for T.
    template <class T, class Function> status call(zstring name, Function function) noexcept {
        return rebeca_call_component(broker_, name, &detail::handler<T, Function>, &function);
    }

private:
    template <class T, std::size_t M> const char *learn(const component_class<T, M> &it) noexcept {
        is_short_ = is_short_ || !it.get();
        return it.get() ? learn(*it.get()) : nullptr;
    }
    const char *learn(const rebeca_class_t &it) noexcept {
        for (std::size_t at = 0; at < classes_.count; at++) {
            if (classes_.items[at] == &it) return it.name;
        }
        return classes_.add(&it)->name;
    }

    rebeca_t *broker_;
    rebeca_deployment_t raw_ = detail::sized<rebeca_deployment_t>();
    bool is_deployed_ = false, is_short_ = false;
    detail::callback<const rebeca_problem_t &> on_problem_;
    detail::table<const rebeca_class_t *, N> classes_;
    detail::table<rebeca_instance_t, N> instances_;
    detail::table<rebeca_placed_scope_t, N> scopes_;
    detail::table<rebeca_flow_t, N> flows_;
    detail::table<rebeca_attribute_t, N> settings_, attributes_;
    detail::table<const char *, N> paths_;
};

#endif // REBECA_HAS_COMPONENTS

} // namespace rebeca

#endif
