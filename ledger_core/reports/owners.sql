-- name: is_known
-- An owner gets a row when a commit first locks them. Parking a share, recording a sale and granting
-- an allowance do not lock the seller or the owner. `quoted` is the id as a line's body spells it.
select exists (select from owners where (owner_id, tenant_id) = (%(owner_id)s, %(tenant)s))
    or exists (select from undrained where (tenant_id, seller_id) = (%(tenant)s, %(owner_id)s))
    or exists (select from allowances where (owner_id, tenant_id) = (%(owner_id)s, %(tenant)s))
    or exists (
        select from sessions s, lateral (
            select body from line_documents
            where session_id = s.id and strpos(bodies, %(quoted)s) > 0 offset 0
        ) l, line_fields(l.body) f, line_parts(f.parts) p
        where s.tenant_id = %(tenant)s and s.settle_time is null and p.seller_id = %(owner_id)s)
