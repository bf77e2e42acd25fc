; A product of two 64-bit numbers is made from halves. One that may be wider stays.
; CHECK-NOT:     mul i128
; CHECK-COUNT-4: mul i64
; CHECK:         %wider = mul i128 {{.*}}, %c
define i128 @item(i64 %a, i64 %b, i128 %c) {
  %wide_a = zext i64 %a to i128
  %wide_b = zext i64 %b to i128
  %product = mul i128 %wide_a, %wide_b
  %wider = mul i128 %product, %c
  ret i128 %wider
}
