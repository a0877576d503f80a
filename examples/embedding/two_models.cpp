// Two models in one program, each with two chains on threads of their own. Halfway, each chain is saved and restored.
#include <atomic>
#include <cstdio>
#include <future>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "beetles.h"
#include "counts.h"

// Every model's functions have the same types, so one table of them serves any.
#define FUNCTIONS(X, m)                                                                                                \
    X(m, bind)                                                                                                         \
    X(m, select) X(m, start) X(m, watch) X(m, adapt) X(m, draw) X(m, save) X(m, restore) X(m, free_chain)              \
        X(m, free_monitor) X(m, free_model)
#define FIELD(m, f) decltype(&m##_##f) f;
#define VALUE(m, f) m##_##f,
struct Library {
    FUNCTIONS(FIELD, counts)
};

namespace {

constexpr int half = 5000, seed = 1, progress_period = 1000;
std::atomic<long> iterations{0};

int count_iterations(void *, int64_t) {
    iterations += progress_period;
    return 0; // Anything else would cancel.
}

template <class Function, class... Arguments> void call(Function function, Arguments... arguments) {
    b2c_error error;
    if (function(arguments..., &error) != B2C_OK) throw std::runtime_error(error.text);
}

template <class Handle> using Owned = std::unique_ptr<Handle, void (*)(Handle *)>;

template <class Handle, class Function, class... Arguments>
Owned<Handle> make(void (*release)(Handle *), Function function, Arguments... arguments) {
    Handle *handle;
    call(function, arguments..., &handle);
    return {handle, release};
}

double chain_mean(const Library &library, const b2c_model *model, const b2c_monitor *monitor, int number) {
    std::vector<double> draws(2 * half);
    auto chain = make(library.free_chain, library.start, model, nullptr, 0, seed, number);
    call(library.adapt, chain.get(), -1);
    call(library.draw, chain.get(), monitor, half, 1, &draws[0]);

    std::vector<char> saved(library.save(chain.get(), nullptr, 0));
    library.save(chain.get(), saved.data(), saved.size());
    chain = make(library.free_chain, library.restore, model, saved.data(), saved.size());
    library.watch(chain.get(), count_iterations, nullptr, progress_period);
    call(library.draw, chain.get(), monitor, half, 1, &draws[half]);
    return std::accumulate(draws.begin(), draws.end(), 0.0) / draws.size();
}

// The model and the monitor are shared by both threads.
double posterior_mean(Library library, const b2c_array *data, int count, const char *node) {
    const auto model = make(library.free_model, library.bind, data, count, nullptr, seed);
    const auto monitor = make(library.free_monitor, library.select, model.get(), &node, 1);
    auto other = std::async(std::launch::async, chain_mean, library, model.get(), monitor.get(), 1);
    const double own = chain_mean(library, model.get(), monitor.get(), 0);
    return (own + other.get()) / 2;
}

} // namespace

int main() try {
    const int64_t days = 5;
    const double values[] = {3, 5, 4, 6, 2};
    const b2c_array data = {"count", 1, &days, values, nullptr};
    auto rate = std::async(std::launch::async, posterior_mean, Library{FUNCTIONS(VALUE, counts)}, &data, 1, "rate");
    auto beta = std::async(std::launch::async, posterior_mean, Library{FUNCTIONS(VALUE, beetles)}, nullptr, 0, "beta");
    std::printf("rate %.3f\n", rate.get());
    std::printf("beta %.3f\n", beta.get());
    std::printf("watched %ld\n", iterations.load());
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
