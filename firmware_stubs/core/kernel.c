/* A value's score is |x - median| / max(1.4826 MAD, floor), within its column. It is worked out
 * in doubles, with the same roundings as in Python. */
#include "kernel.h"

#include <float.h>
#include <stdbool.h>
#include <string.h>

#if DBL_MANT_DIG != 53 || FLT_EVAL_METHOD == 2 || defined(__FAST_MATH__)
#error "The answers need plain IEEE 754 doubles: no 32-bit double, x87 or -ffast-math"
#endif

#define MAD_TO_SIGMA 1.4826
#define OUTLIER_SCORE 3.5
#define MAX_SCORE 1e6
#define SIGN_BIT 0x80000000u
#define EXPONENT_BITS 0x7F800000u

static const double FLOORS[RIG_COLUMNS] = {0.05, 0.1, 2.0, 0.01};

static bool is_present(uint32_t bits) {
    return (bits & EXPONENT_BITS) != EXPONENT_BITS;
}

/* Keys order as their floats do, and compare in one instruction on a chip with no FPU. */
static uint32_t key_of(uint32_t bits) {
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static double value_of(uint32_t key) {
    uint32_t bits = key & SIGN_BIT ? key & ~SIGN_BIT : ~key;
    float value;
    memcpy(&value, &bits, sizeof value);
    return (double)value;
}

static double larger(double a, double b) {
    return a > b ? a : b;
}

static double deviation(uint32_t key, double median) {
    double difference = value_of(key) - median;
    return difference < 0 ? -difference : difference;
}

static void sift_down(uint32_t *keys, uint32_t parent, uint32_t count) {
    uint32_t key = keys[parent];
    for (uint32_t child; (child = 2 * parent + 1) < count; parent = child) {
        if (child + 1 < count && keys[child + 1] > keys[child])
            child++;
        if (keys[child] <= key)
            break;
        keys[parent] = keys[child];
    }
    keys[parent] = key;
}

/* Heapsort has no bad case and no recursion, and some C libraries' qsort allocates. */
static void sort(uint32_t *keys, uint32_t count) {
    for (uint32_t parent = count / 2; parent-- > 0;)
        sift_down(keys, parent, count);
    while (count-- > 1) {
        uint32_t largest = keys[0];
        keys[0] = keys[count];
        keys[count] = largest;
        sift_down(keys, 0, count);
    }
}

/* The largest deviation is always at one end of the sorted values, so peel ends off until the
 * middle ranks are reached. That saves a second sort. */
static double median_deviation(const uint32_t *keys, uint32_t count, double median) {
    uint32_t low = 0, high = count - 1;
    double upper = 0;
    for (uint32_t rank = count - 1;; rank--) {
        double below = deviation(keys[low], median), above = deviation(keys[high], median);
        if (rank == count / 2)
            upper = larger(below, above);
        if (rank == (count - 1) / 2)
            return (larger(below, above) + upper) / 2;
        if (below > above)
            low++;
        else
            high--;
    }
}

static int32_t thousandths(double score) {
    return (int32_t)(1000 * (score < MAX_SCORE ? score : MAX_SCORE));
}

rig_answer rig_anomaly_scores(rig_window window, uint32_t scratch[RIG_MAX_WINDOW]) {
    double newest = 0, peak = 0;
    int32_t outliers = 0, missing = 0;
    for (uint32_t column = 0; column < RIG_COLUMNS; column++) {
        uint32_t *keys = scratch, count = 0, bits = 0;
        for (uint32_t row = 0; row < window.rows; row++) {
            bits = rig_window_bits(window, row, column);
            if (is_present(bits))
                keys[count++] = key_of(bits);
        }
        missing += (int32_t)(window.rows - count);
        if (count == 0)
            continue;
        sort(keys, count);
        double median = (value_of(keys[(count - 1) / 2]) + value_of(keys[count / 2])) / 2;
        double scale = larger(MAD_TO_SIGMA * median_deviation(keys, count, median), FLOORS[column]);
        double limit = OUTLIER_SCORE * scale;
        for (uint32_t i = 0; i < count; i++)
            outliers += deviation(keys[i], median) > limit;
        double widest = larger(deviation(keys[0], median), deviation(keys[count - 1], median));
        peak = larger(peak, widest / scale);
        if (is_present(bits))
            newest = larger(newest, deviation(key_of(bits), median) / scale);
    }
    return (rig_answer){{thousandths(newest), thousandths(peak), outliers, missing}, 4};
}
