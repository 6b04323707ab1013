library_sources += files(
  'advice.c',
  'advice_derived.c',
  'assumptions.c',
  'choice.c',
  'consultation.c',
  'predict.c',
  'predict_plan.c',
  'predict_scale.c',
  'topics.c',
)
