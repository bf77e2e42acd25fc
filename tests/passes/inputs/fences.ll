; The card orders an atomic update only by fences.
; CHECK:      %taken = atomicrmw xchg {{.*}} syncscope("device") monotonic
; CHECK-NEXT: fence syncscope("device") acquire
; CHECK-NEXT: %counted = atomicrmw add {{.*}} monotonic
; CHECK-NEXT: fence syncscope("device") release
; CHECK-NEXT: %given = atomicrmw and
; CHECK-NEXT: fence syncscope("device") seq_cst
; CHECK-NEXT: %last = atomicrmw sub
; CHECK-NEXT: fence syncscope("device") acquire
define i32 @item(ptr %lock, ptr %count) {
  %taken = atomicrmw xchg ptr %lock, i32 1 acquire
  %counted = atomicrmw add ptr %count, i32 %taken monotonic
  %given = atomicrmw and ptr %lock, i32 0 release
  %last = atomicrmw sub ptr %count, i32 1 seq_cst
  ret i32 %last
}
