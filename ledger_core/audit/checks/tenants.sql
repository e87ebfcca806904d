-- name: lost_tenants
select 0, 'tenant #' || id, 'is missing; a dump that names one tenant leaves the others out'
from (
    select id from tenant_roll where delete_time is null except select tenant_id from tenants) lost
where current_tenant() is null
order by id limit %(most)s::integer
