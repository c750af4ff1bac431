/* Declared, and not yet defined. */
#include <wilks/dist.h>
#include <wilks/file.h>
#include <wilks/read.h>
#include <wilks/render.h>
#include <wilks/sprt.h>

#pragma weak wilks_decision_name
#pragma weak wilks_sprt_add
#pragma weak wilks_sprt_current
#pragma weak wilks_sprt_free
#pragma weak wilks_sprt_new
#pragma weak wilks_sprt_report
