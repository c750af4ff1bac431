#include "expr/functions.h"

#include "expr/intern.h"

#include <string.h>

static const char *const op_names[WK_OP_COUNT] = {
    [WK_OP_IS_NA] = "is.na",
    [WK_OP_ABS] = "abs",
    [WK_OP_SIGN] = "sign",
    [WK_OP_FLOOR] = "floor",
    [WK_OP_CEILING] = "ceiling",
    [WK_OP_TRUNC] = "trunc",
    [WK_OP_ROUND] = "round",
    [WK_OP_SQRT] = "sqrt",
    [WK_OP_EXP] = "exp",
    [WK_OP_EXPM1] = "expm1",
    [WK_OP_LOG] = "log",
    [WK_OP_LOG1P] = "log1p",
    [WK_OP_LOG2] = "log2",
    [WK_OP_LOG10] = "log10",
    [WK_OP_LOG1PEXP] = "log1pexp",
    [WK_OP_LOG1MEXP] = "log1mexp",
    [WK_OP_PLOGIS] = "plogis",
    [WK_OP_SIN] = "sin",
    [WK_OP_COS] = "cos",
    [WK_OP_TAN] = "tan",
    [WK_OP_ASIN] = "asin",
    [WK_OP_ACOS] = "acos",
    [WK_OP_ATAN] = "atan",
    [WK_OP_SINH] = "sinh",
    [WK_OP_COSH] = "cosh",
    [WK_OP_TANH] = "tanh",
    [WK_OP_ASINH] = "asinh",
    [WK_OP_ACOSH] = "acosh",
    [WK_OP_ATANH] = "atanh",
    [WK_OP_GAMMA] = "gamma",
    [WK_OP_LGAMMA] = "lgamma",
    [WK_OP_ERF] = "erf",
    [WK_OP_PNORM] = "pnorm",
    [WK_OP_LOG_PNORM] = "log_pnorm",
    [WK_OP_MILLS] = "inverse_mills",
    [WK_OP_QNORM] = "qnorm",
    [WK_OP_MIN] = "pmin",
    [WK_OP_MAX] = "pmax",
    [WK_OP_ATAN2] = "atan2",
    [WK_OP_XLOGY] = "xlogy",
    [WK_OP_LOGSUMEXP] = "logsumexp",
    [WK_OP_LBETA] = "lbeta",
    [WK_OP_CHOOSE] = "choose",
    [WK_OP_PSIGAMMA] = "psigamma",
    [WK_OP_LOG_PGAMMA] = "log_pgamma",
    [WK_OP_IFELSE] = "ifelse",
    [WK_OP_LOG_PBETA] = "log_pbeta",
};

#define TAILS ", lower.tail = TRUE, log.p = FALSE"
#define SIGNED(z) "ifelse(lower.tail, 1, -1) * (" z ")"
#define DENSITY(logarithm) "ifelse(log, " logarithm ", exp(" logarithm "))"
#define PROBABILITY(logarithm) "ifelse(log.p, " logarithm ", exp(" logarithm "))"

static const wk_definition definitions[] = {
    {"I", "x", "x"},
    {"as.numeric", "x", "x"},
    {"as.double", "x", "x"},
    {"as.integer", "x", "trunc(x)"},
    {"ifelse", "test, yes, no", "ifelse(test, yes, no)"},
    {"xor", "x, y", "(!x) != (!y)"},
    {"log", "x, base = exp(1)", "log(x) / log(base)"},
    {"round", "x, digits = 0", "round(x * 10^digits) / 10^digits"},
    {"factorial", "x", "gamma(x + 1)"},
    {"lfactorial", "x", "lgamma(x + 1)"},
    {"digamma", "x", "psigamma(x, 0)"},
    {"trigamma", "x", "psigamma(x, 1)"},
    {"psigamma", "x, deriv = 0", "psigamma(x, deriv)"},
    {"beta", "a, b", "exp(lbeta(a, b))"},
    {"lchoose", "n, k",
     "ifelse(k <= -1 | k >= n + 1, lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1),"
     " -log1p(n) - lbeta(n - k + 1, k + 1))"},
    {"erfc", "x", "2 * pnorm(-sqrt(2) * x)"},
    {"expit", "x", "plogis(x)"},
    {"logit", "p", "log(p / (1 - p))"},
    {"dnorm", "x, mean = 0, sd = 1, log = FALSE", DENSITY("-((x - mean) / sd)^2 / 2 - log(sd) - log(2 * pi) / 2")},
    {"pnorm", "q, mean = 0, sd = 1" TAILS,
     "ifelse(log.p, log_pnorm(" SIGNED("(q - mean) / sd") "), pnorm(" SIGNED("(q - mean) / sd") "))"},
    {"qnorm", "p, mean = 0, sd = 1, lower.tail = TRUE", "mean + sd * " SIGNED("qnorm(p)")},
    {"dlogis", "x, location = 0, scale = 1, log = FALSE",
     DENSITY("(x - location) / scale - 2 * log1pexp((x - location) / scale) - log(scale)")},
    {"plogis", "q, location = 0, scale = 1" TAILS,
     "ifelse(log.p, -log1pexp(-" SIGNED("(q - location) / scale") "), plogis(" SIGNED("(q - location) / scale") "))"},
    {"qlogis", "p, location = 0, scale = 1", "location + scale * log(p / (1 - p))"},
    {"dgamma", "x, shape, rate = 1, scale = 1 / rate, log = FALSE",
     DENSITY("ifelse(x < 0, -Inf, xlogy(shape - 1, x / scale) - x / scale - lgamma(shape) - log(scale))")},
    {"pgamma", "q, shape, rate = 1, scale = 1 / rate" TAILS, PROBABILITY("log_pgamma(q / scale, shape, !lower.tail)")},
    {"pchisq", "q, df" TAILS, PROBABILITY("log_pgamma(q / 2, df / 2, !lower.tail)")},
    {"dbeta", "x, shape1, shape2, log = FALSE",
     DENSITY("ifelse(x < 0 | x > 1, -Inf, xlogy(shape1 - 1, x) + xlogy(shape2 - 1, 1 - x) - lbeta(shape1, shape2))")},
    {"pbeta", "q, shape1, shape2" TAILS, PROBABILITY("log_pbeta(q, shape1, shape2, !lower.tail)")},
    {"dt", "x, df, log = FALSE", DENSITY("-(df + 1) / 2 * log1p(x^2 / df) - lbeta(df / 2, 0.5) - log(df) / 2")},
    /* Near 0 the beta form has no derivative in q, so three terms of the series stand in. */
    {"pt", "q, df" TAILS,
     PROBABILITY(
         "ifelse(q^2 < 1e-6 * pmin(df, 1),"
         " log(0.5 + " SIGNED(
             "q") " * dt(0, df) * (1 - (df + 1) * q^2 / (6 * df) * (1 - 0.15 * (df + 3) * q^2 / df))),"
                  " ifelse(" SIGNED("q") " < 0, log_t_tails(q, df) - log(2), log1p(-exp(log_t_tails(q, df)) / 2)))")},
    /* Both branches are computed. The cap makes the one not taken repeat from row to row, which costs nothing. */
    {"log_t_tails", "q, df",
     "ifelse(q^2 < df, log_pbeta(pmin(q^2 / (df + q^2), 0.501), 0.5, df / 2, TRUE),"
     " log_pbeta(pmin(df / (df + q^2), 0.501), df / 2, 0.5))"},
    {"dpois", "x, lambda, log = FALSE", DENSITY("xlogy(x, lambda) - lambda - lgamma(x + 1)")},
    {"ppois", "q, lambda" TAILS,
     PROBABILITY("ifelse(q < 0, log(!lower.tail), log_pgamma(lambda, floor(q) + 1, lower.tail))")},
    {"SSasymp", "input, Asym, R0, lrc", "Asym + (R0 - Asym) * exp(-exp(lrc) * input)"},
    {"SSbiexp", "input, A1, lrc1, A2, lrc2", "A1 * exp(-exp(lrc1) * input) + A2 * exp(-exp(lrc2) * input)"},
    {"SSfpl", "input, A, B, xmid, scal", "A + (B - A) * plogis((input - xmid) / scal)"},
    {"SSgompertz", "x, Asym, b2, b3", "Asym * exp(-b2 * b3^x)"},
    {"SSlogis", "input, Asym, xmid, scal", "Asym * plogis((input - xmid) / scal)"},
    {"SSmicmen", "input, Vm, K", "Vm * input / (K + input)"},
    {"SSweibull", "x, Asym, Drop, lrc, pwr", "Asym - Drop * exp(-exp(lrc) * x^pwr)"},
    {"dbinom", "x, size, prob, log = FALSE", DENSITY("lchoose(size, x) + xlogy(x, prob) + xlogy(size - x, 1 - prob)")},
};

const char *wk_op_name(wk_op op) { return op_names[op]; }

wk_op wk_op_find(const char *name) {
    if (!strcmp(name, "min")) return WK_OP_MIN;
    if (!strcmp(name, "max")) return WK_OP_MAX;
    wk_op op = 0;
    while (op < WK_OP_COUNT && !(op_names[op] && *op_names[op] == *name && !strcmp(op_names[op], name))) op++;
    return op;
}

const wk_definition *wk_definition_find(const char *name) {
    for (size_t i = 0; i < WK_COUNT(definitions); i++)
        if (!strcmp(definitions[i].name, name)) return &definitions[i];
    return NULL;
}

bool wk_graph_has_function(const char *name) { return wk_op_find(name) != WK_OP_COUNT || wk_definition_find(name); }

void wk_functions_offer(wk_suggestion *suggestion) {
    for (size_t op = 0; op < WK_OP_COUNT; op++)
        if (op_names[op]) wk_suggestion_offer(suggestion, op_names[op]);
    for (size_t i = 0; i < WK_COUNT(definitions); i++) wk_suggestion_offer(suggestion, definitions[i].name);
}
