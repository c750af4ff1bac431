#define NDEBUG /* its library asserts, and ours must never abort */
// The fewest digits that give a double back, by Dragonbox, laid out as %g would. Needs no C++ runtime.
#include "base/text.h"

#include <cmath>
#include <cstring>
#include <dragonbox/dragonbox.h>

wk_numeral wk_shortest_numeral(double value) {
    const auto decimal = jkj::dragonbox::to_decimal(value);
    char room[20], *digits = room + sizeof room;
    for (uint64_t rest = decimal.significand; rest; rest /= 10) *--digits = static_cast<char>('0' + rest % 10);
    const int count = static_cast<int>(room + sizeof room - digits), exponent = decimal.exponent + count - 1;
    const bool scientific = exponent < -4 || (exponent >= 15 && exponent >= count);
    const int whole = scientific ? 1 : exponent + 1; // digits before the point

    wk_numeral out = {};
    char *end = out.text;
    if (decimal.is_negative) *end++ = '-';
    for (int i = whole > 0 ? 0 : whole - 1; i < count || i < whole; i++) {
        if (i == whole) *end++ = '.';
        *end++ = i >= 0 && i < count ? digits[i] : '0';
    }
    if (scientific) {
        const int size = std::abs(exponent);
        end = stpcpy(end, exponent < 0 ? "e-" : "e+");
        if (size >= 100) *end++ = static_cast<char>('0' + size / 100);
        *end++ = static_cast<char>('0' + size / 10 % 10);
        *end = static_cast<char>('0' + size % 10);
    }
    return out;
}
