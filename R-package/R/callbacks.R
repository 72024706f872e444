#' Run code between rounds
#'
#' A callback for [lb_train()], [lb_cv()] or [leanboost()], with the arguments of
#' `xgboost::xgb.Callback()`. Each hook is given `env`, the [lb_booster()] in training as `model`
#' (`NULL` under [lb_cv()]), and the datasets (`NULL` under [leanboost()]).
#'
#' A plain function `(booster, iteration, scores)` serves as a callback too. It runs after each
#' round, and stops training by returning `TRUE`.
#'
#' @param cb_name The attribute under which the result of `f_after_training` is kept.
#' @param env An environment for the hooks' own state.
#' @param f_before_training `function(env, model, data, evals, begin_iteration, end_iteration)`.
#' @param f_before_iter `function(env, model, data, evals, iteration)`. `TRUE` stops training.
#' @param f_after_iter `function(env, model, data, evals, iteration, iter_feval)`, where the last
#'   is a named vector of scores. `TRUE` stops training.
#' @param f_after_training `function(env, model, data, evals, iteration, final_feval,
#'   prev_cb_res)`.
#' @returns An object of class `lb_callback`.
#' @examples
#' decay <- lb_callback(f_before_iter = function(env, model, data, evals, iteration) {
#'   lb_set_params(model, learning_rate = 0.3 / iteration)
#' })
#' leanboost(mtcars[-1], mtcars$mpg, nrounds = 5, callbacks = list(decay))
#' @export
lb_callback <- function(cb_name = "custom_callback", env = new.env(), f_before_training = NULL,
                        f_before_iter = NULL, f_after_iter = NULL, f_after_training = NULL) {
  if (!is.character(cb_name) || length(cb_name) != 1L || cb_name %in% c("class", "names", "dim")) {
    refuse("'cb_name' must be one name that can serve as an attribute.")
  }
  hooks <- list(
    f_before_training = f_before_training, f_before_iter = f_before_iter,
    f_after_iter = f_after_iter, f_after_training = f_after_training
  )
  hooks <- Map(check_function, hooks, names(hooks))
  structure(c(list(cb_name = cb_name, env = env), hooks), class = "lb_callback")
}

as_callbacks <- function(callbacks) {
  if (is.function(callbacks) || inherits(callbacks, "lb_callback")) {
    callbacks <- list(callbacks)
  }
  lapply(callbacks, function(callback) {
    if (inherits(callback, "lb_callback")) {
      return(callback)
    }
    if (!is.function(callback)) {
      refuse("'callbacks' must be a list of functions or lb_callback() objects.")
    }
    lb_callback(f_after_iter = function(env, model, data, evals, iteration, scores) {
      callback(model, iteration, scores)
    })
  })
}

callback_names <- function(callbacks) vapply(callbacks, `[[`, "", "cb_name")

# Each hook runs that stage of every callback. Those around a round say whether to stop.
callback_hooks <- function(callbacks, model, data, evals) {
  names(callbacks) <- callback_names(callbacks)
  stage <- function(name) {
    active <- callbacks[!vapply(callbacks, function(callback) is.null(callback[[name]]), NA)]
    function(...) {
      lapply(active, function(callback) callback[[name]](callback$env, model, data, evals, ...))
    }
  }
  vote <- function(run) function(...) any(vapply(run(...), isTRUE, NA))
  before_iter <- vote(stage("f_before_iter"))
  # A custom objective reads the training set itself.
  watched <- c(if (is.null(model$functions$objective)) list(data), evals)
  handles <- function() lapply(watched, `[[`, "handle")
  first_handles <- handles()
  list(
    before_training = stage("f_before_training"),
    before_iter = function(...) {
      stops <- before_iter(...)
      if (!identical(handles(), first_handles)) {
        refuse("A dataset was changed in the middle of training. Train on from the model instead.")
      }
      stops
    },
    after_iter = vote(stage("f_after_iter")),
    after_training = function(iteration, scores) {
      Filter(Negate(is.null), stage("f_after_training")(iteration, scores, NULL))
    }
  )
}

# Prints the first round, every n-th after it, and the last.
printing_callback <- function(every, show_sd = FALSE) {
  check_count(every, "print_every_n", 1)
  state <- new.env()
  show <- function(iteration, scores) {
    state$first <- state$first %||% iteration
    state$last <- iteration
    sd <- if (show_sd) sprintf("+%.6f", attr(scores, "sd"))
    text <- paste0(names(scores), ":", sprintf("%.6f", scores), sd, collapse = "\t")
    if (length(scores)) cat("[", iteration, "]\t", text, "\n", sep = "")
  }
  lb_callback("print",
    f_after_iter = function(env, model, data, evals, iteration, scores) {
      if ((iteration - (state$first %||% iteration)) %% every == 0) show(iteration, scores)
    },
    f_after_training = function(env, model, data, evals, iteration, scores, previous) {
      if (!identical(state$last, iteration)) show(iteration, scores)
    }
  )
}

# The caller's callbacks, then those that the other arguments ask for.
all_callbacks <- function(callbacks, verbose, every, period = NULL, name = NULL, show_sd = FALSE) {
  if (is.null(period) && !all(name %in% c("leanboost.model", "xgboost.model"))) {
    refuse("'save_name' needs 'save_period'. To save only at the end, give it 0.")
  }
  c(
    as_callbacks(callbacks),
    if (check_flag(verbose, "verbose")) list(printing_callback(every, show_sd)),
    if (!is.null(period)) list(checkpoint_callback(period, name))
  )
}

checkpoint_callback <- function(period, name, write = lb_save) {
  check_count(period, "save_period")
  name <- check_path(name, "save_name")
  save <- function(booster, iteration) {
    format <- regmatches(name, regexpr("%[0-9]*d", name))
    path <- if (length(format)) sub(format, sprintf(format, iteration), name, fixed = TRUE)
    write(booster, path %||% name)
    NULL
  }
  lb_callback("checkpoint",
    f_after_iter = function(env, model, data, evals, iteration, scores) {
      if (period > 0 && iteration %% period == 0) save(model, iteration)
    },
    f_after_training = function(env, model, data, evals, iteration, scores, previous) {
      if (period == 0) save(model, iteration)
    }
  )
}
