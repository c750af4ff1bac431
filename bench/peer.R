# Times one expression for harness.py. The argument is a folder with job.json and the columns as raw doubles.
folder <- commandArgs(trailingOnly = TRUE)[1]
job <- jsonlite::fromJSON(file.path(folder, "job.json"))
path <- file.path(folder, "data")
values <- readBin(path, "double", file.size(path) / 8)
d <- as.data.frame(matrix(values, ncol = max(1, length(job$names)), dimnames = list(NULL, unlist(job$names))))
rm(values)
threads <- job$threads
suppressMessages(eval(parse(text = job$setup)))
timed <- eval(parse(text = paste("function() {", job$timed, "}")))

best <- Inf
spent <- 0
for (run in 1:200) {
  if (best > 0.01) invisible(gc())
  start <- Sys.time()
  answer <- suppressMessages(timed())
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  best <- min(best, seconds)
  # The first two runs load code and compile it, so only a slow one counts against the budget.
  if (run > 2 || seconds > 2 * job$budget) spent <- spent + seconds
  if (spent > job$budget * (if (run == 1) 10 else 1)) break
}
cat(jsonlite::toJSON(list(seconds = best, answer = as.numeric(answer)), auto_unbox = TRUE, digits = NA, na = "null"))
