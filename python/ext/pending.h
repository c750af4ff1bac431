/* Declared, and not yet defined. */
#include <wilks/dist.h>
#include <wilks/file.h>
#include <wilks/read.h>
#include <wilks/render.h>
#include <wilks/sprt.h>

#pragma weak wilks_decision_name
#pragma weak wilks_dist_dimension
#pragma weak wilks_dist_evaluate
#pragma weak wilks_dist_free
#pragma weak wilks_dist_method
#pragma weak wilks_dist_new
#pragma weak wilks_dist_sample
#pragma weak wilks_fit_columns
#pragma weak wilks_fit_compare
#pragma weak wilks_fit_constrain
#pragma weak wilks_fit_covariance
#pragma weak wilks_fit_covariance_as
#pragma weak wilks_fit_diagnose
#pragma weak wilks_fit_from_json
#pragma weak wilks_fit_infer
#pragma weak wilks_fit_load
#pragma weak wilks_fit_predict
#pragma weak wilks_fit_to_json
#pragma weak wilks_sprt_add
#pragma weak wilks_sprt_current
#pragma weak wilks_sprt_free
#pragma weak wilks_sprt_new
#pragma weak wilks_sprt_report
