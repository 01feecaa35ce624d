/* The call of a function: it picks a kernel by element types, folds the leading dimensions, copies
 * what is strided, and allocates the outputs.
 *
 * This text follows fast_call.c's, and is bound by the same rule: functions/calling.py defines the
 * call, and is handed whatever is not accepted here.
 */

typedef struct {
  const kernel *kernel;
  uint64_t zeroed; /* the outputs that it may not overwrite */
} variant;

typedef struct {
  object *slow_call;
  object *watchers; /* only an operator has them, and its slow call is PyTorch's dispatcher */
  uint64_t taken, batched; /* a bit for each parameter */
  int64_t argument_count, output_count, variant_count;
  const int64_t *arguments, *outputs; /* the parameters, in the order of the call and its result */
  const variant *variants;
} function;

/* What the inputs say about the outputs. */
typedef struct {
  int are_tensors, leading_rank; /* negative until a batched array is met */
  intptr_t leading[MAX_RANK];
  object *model; /* the first dense tensor: making one like it takes a third less time */
  view model_view;
} manner;

/* The array with its leading dimensions as one, if they are the batch's and evenly spaced. */
static const array *fold(const param *p, manner *m, const array *a, view *v) {
  int rank = a->rank - (p->rank - 1);
  if (rank < 0 || a->rank >= MAX_RANK || (m->leading_rank >= 0 && m->leading_rank != rank))
    return 0;
  intptr_t count = 1, stride = p->width;
  for (int d = rank - 1; d >= 0; count *= a->shape[d--]) {
    if (m->leading_rank >= 0 && m->leading[d] != a->shape[d]) return 0;
    m->leading[d] = a->shape[d];
    if (count == 1) stride = a->strides[d];
    else if (a->shape[d] > 1 && a->strides[d] != stride * count) return 0;
  }
  m->leading_rank = rank;
  v->array = (array){.data = a->data, .rank = p->rank, .shape = v->shape, .strides = v->strides,
                     .flags = a->flags};
  v->shape[0] = count;
  v->strides[0] = stride;
  for (int d = 1; d < p->rank; d++) {
    v->shape[d] = a->shape[rank + d - 1];
    v->strides[d] = a->strides[rank + d - 1];
  }
  return &v->array;
}

static int take_folded(const function *f, const param *p, call *c, int i, manner *m,
                       const array *a) {
  view folded;
  if (f->batched >> i & 1) a = fold(p, m, a, &folded);
  return a && take_array(p, c, i, a);
}

static int take_input(const function *f, const param *p, call *c, int i, manner *m) {
  object *value = c->values[i];
  if (p->kind <= BOOL) return take_control(p, value, &c->words[p->word]);
  if (is_number(value)) return take_number(p, c, i);
  view other, *v = m->model ? &other : &m->model_view;
  const array *a = f->watchers ? view_if_plain(p, value, v) : view_of(p, c, value, v);
  if (!a || a->dtype == py.none) return 0;
  if (a == &m->model_view.array && (a->flags & DENSE)) m->model = value;
  if (value->type != py.array_type && torch.tensor_type)
    m->are_tensors |= py.PyType_IsSubtype(value->type, torch.tensor_type);
  if (take_folded(f, p, c, i, m, a)) return 1;
  if (p->is_written || (a->flags & (DENSE | ALIGNED)) == (DENSE | ALIGNED)) return 0;
  a = (const array *)hold(c, py.PyObject_CallFunctionObjArgs(py.dense_copy, value, (object *)0));
  return a && take_folded(f, p, c, i, m, a);
}

static object *tuple_of(const intptr_t *numbers, int count) {
  object *tuple = py.PyTuple_New(count);
  for (int d = 0; tuple && d < count; d++) {
    object *number = py.PyLong_FromLongLong(numbers[d]);
    if (!number) return py.Py_DecRef(tuple), (object *)0;
    py.PyTuple_SetItem(tuple, d, number);
  }
  return tuple;
}

static object *new_tensor(const param *p, object *shape, const intptr_t *extents, int rank) {
  intptr_t dense[MAX_RANK];
  for (int d = rank - 1; d >= 0; d--)
    dense[d] = d == rank - 1 ? 1 : (intptr_t)((uintptr_t)dense[d + 1] * extents[d + 1]);
  object *strides = tuple_of(dense, rank), *made = 0;
  if (!strides) return 0;
  object *maker = py.PyObject_CallFunctionObjArgs(py.tensor_maker, p->dtype, (object *)0);
  if (maker) made = py.PyObject_CallFunctionObjArgs(maker, shape, strides, (object *)0);
  py.Py_DecRef(maker); /* which takes a null pointer */
  py.Py_DecRef(strides);
  return made;
}

/* Of the shape that the kernel's check left in its words, with the batch unfolded. */
static object *new_output(const function *f, const param *p, const call *c, int i,
                          const manner *m) {
  int is_batched = f->batched >> i & 1, rank = is_batched ? m->leading_rank : 0;
  intptr_t extents[MAX_RANK];
  if (rank + p->rank > MAX_RANK) return 0;
  memcpy(extents, m->leading, rank * sizeof *extents);
  for (int d = is_batched; d < p->rank; d++)
    if ((extents[rank++] = c->words[p->word + 1 + p->rank + d]) < 1) return 0;
  const array *model = &m->model_view.array;
  if (m->model && model->dtype == p->dtype && model->rank == rank &&
      !memcmp(model->shape, extents, rank * sizeof *extents))
    return py.PyObject_CallFunctionObjArgs(torch.empty_like, m->model, (object *)0);
  object *shape = tuple_of(extents, rank);
  if (!shape) return 0;
  object *made = m->are_tensors
                     ? new_tensor(p, shape, extents, rank)
                     : py.PyObject_CallFunctionObjArgs(py.new_array, shape, p->dtype, (object *)0);
  py.Py_DecRef(shape);
  return made;
}

/* See `Watchers` in foreign.py. */
static int are_idle(object *watchers) {
  for (intptr_t at = py.PyTuple_Size(watchers); at--;) {
    object *pair = py.PyTuple_GetItem(watchers, at);
    object *answer = py.PyObject_CallFunctionObjArgs(py.PyTuple_GetItem(pair, 0), (object *)0);
    py.Py_DecRef(answer);
    if (answer != py.PyTuple_GetItem(pair, 1)) return 0;
  }
  return 1;
}

static int run_variant(const function *f, const variant *chosen, call *c) {
  const kernel *k = chosen->kernel;
  manner m;
  m.are_tensors = 0;
  m.model = 0;
  m.leading_rank = -1;
  c->given = f->taken;
  c->zeroed = chosen->zeroed;
  for (int at = 0; at < f->argument_count; at++)
    if (!take_input(f, &k->params[f->arguments[at]], c, f->arguments[at], &m)) return 0;
  if (m.are_tensors && !are_idle(torch.recorders)) return 0;
  if (f->output_count && !k->check(c->words, c->given)) return 0;
  for (int at = 0; at < f->output_count; at++) {
    int i = f->outputs[at];
    const param *p = &k->params[i];
    view v;
    if (!(c->values[i] = hold(c, new_output(f, p, c, i, &m)))) return 0;
    int is_tensor = c->values[i]->type == torch.tensor_type && torch.describe; /* a plain one */
    const array *a = is_tensor ? view_tensor(p, c->values[i], &v) : view_of(p, c, c->values[i], &v);
    if (!a || a->dtype == py.none || !take_folded(f, p, c, i, &m, a)) return 0;
    c->given |= (uint64_t)1 << i;
  }
  return outputs_stand_apart(k, c) && check_and_run(k, c);
}

/* None, the one output, or a tuple of them. */
static object *result_of(const function *f, const call *c) {
  if (f->output_count < 2) {
    object *only = f->output_count ? c->values[f->outputs[0]] : py.none;
    py.Py_IncRef(only);
    return only;
  }
  object *tuple = py.PyTuple_New(f->output_count);
  for (int at = 0; tuple && at < f->output_count; at++) {
    py.Py_IncRef(c->values[f->outputs[at]]);
    py.PyTuple_SetItem(tuple, at, c->values[f->outputs[at]]);
  }
  return tuple;
}

static object *function_call(object *self, object *args, object *kwargs) {
  const function *f = described_by(self);
  call c;
  c.held_count = 0;
  int fits = collect(f->variants->kernel, f->arguments, f->argument_count, &c, args, kwargs) &&
             c.given == f->taken && (!f->watchers || are_idle(f->watchers));
  for (const variant *v = f->variants; fits && v < f->variants + f->variant_count; v++) {
    int has_run = run_variant(f, v, &c);
    object *result = has_run && conclude(v->kernel, &c, f->taken) ? result_of(f, &c) : 0;
    drop_held(&c);
    if (has_run || is_interrupted()) return result;
  }
  return is_interrupted() ? 0 : py.PyObject_Call(f->slow_call, args, kwargs);
}

object *schedc_function(object *self) {
  static const method function_method = {"function", (void *)function_call, TAKES_KEYWORDS, 0};
  return py.PyCFunction_NewEx(&function_method, self, 0);
}
