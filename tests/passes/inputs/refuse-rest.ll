; What the target cannot select, and a function with no code, each become a stop on their own path.
; CHECK:      refused: a GPU cannot do arithmetic on __float128
; CHECK-NEXT: refused: a GPU cannot call fopen
; CHECK:      wide:
; CHECK-NEXT:   call void @ferry_device_stop(i32 [[REFUSED:[0-9]+]], i32 1,
; CHECK:      file:
; CHECK-NEXT:   call void @ferry_device_stop(i32 [[REFUSED]], i32 2,
; CHECK:      done:
; CHECK-NEXT:   call double @tanh
define void @item(i64 %index, ptr %at) {
  switch i64 %index, label %done [i64 1, label %wide  i64 2, label %file]
wide:
  store fp128 0xL00000000000000000000000000000000, ptr %at
  br label %done
file:
  call ptr @fopen(ptr %at, ptr %at)
  br label %done
done:
  call double @tanh(double 1.0)
  ret void
}
declare ptr @fopen(ptr, ptr)
declare double @tanh(double)
